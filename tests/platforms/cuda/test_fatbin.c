/* Images are put together here byte by byte, at the offsets seen in nvcc 12.8 and 13.0's output. */
#include "base/bits.h"
#include "platforms/cuda/fatbin.h"
#include "platforms/cuda/lost_text.h"
#include "tests/testing.h"

#include <lz4.h>
#include <stdlib.h>
#include <zstd.h>

enum { PTX = 1, MACHINE_CODE = 2 };
enum { PLAIN = 0x11, LZ4 = 0x2011, ZSTD = 0x8011, FOR_ONE_CHIP = 0x100000 };
enum { FILE_HEADER = 16, ENTRY_HEADER = 80 };
enum { PAYLOAD_AT = 8, COMPRESSED_AT = 16, TARGET_AT = 28, FLAGS_AT = 40, EXPANDED_AT = 56 };

static const char sample[] =
    ".version 9.0\n.target sm_75\n.entry a() { ret; }\n.entry b() { ret; }";

typedef struct {
    char bytes[2048];
    size_t size;
} image;

static void put(image *file, size_t at, uint64_t value, size_t bytes)
{
    memcpy(file->bytes + at, &value, bytes);
}

static image empty_image(void)
{
    image file = {.size = FILE_HEADER};
    put(&file, 0, 0xba55ed50, 4);
    put(&file, 4, 1, 2);
    put(&file, 6, FILE_HEADER, 2);
    return file;
}

static void add(image *file, unsigned kind, unsigned target, unsigned flags, const char *text)
{
    size_t at = file->size, size = strlen(text) + 1, stored = size;
    char *payload = file->bytes + at + ENTRY_HEADER;
    if (flags == ZSTD)
        stored = ZSTD_compress(payload, 256, text, size, 3);
    else if (flags == LZ4)
        stored = (size_t)LZ4_compress_default(text, payload, (int)size, 256);
    else
        memcpy(payload, text, size);
    if (flags == ZSTD || flags == LZ4) {
        put(file, at + COMPRESSED_AT, stored, 4);
        put(file, at + EXPANDED_AT, size, 8);
    }
    put(file, at, kind, 2);
    put(file, at + 4, ENTRY_HEADER, 4);
    put(file, at + PAYLOAD_AT, hd_round_up(stored, 8), 8);
    put(file, at + TARGET_AT, target, 4);
    put(file, at + FLAGS_AT, flags, 8);
    file->size += ENTRY_HEADER + hd_round_up(stored, 8);
    put(file, 8, file->size - FILE_HEADER, 8);
}

static image image_of(unsigned flags)
{
    image file = empty_image();
    add(&file, PTX, 75, flags, sample);
    return file;
}

/* From a copy of the exact size, so that ASan sees any read past its end. */
static char *read_ptx(const image *file, uint32_t target, hd_error *error)
{
    char *copy = malloc(hd_max(file->size, 1));
    assert_non_null(copy);
    memcpy(copy, file->bytes, file->size);
    char *text = hd_fatbin_ptx(copy, file->size, target, error);
    free(copy);
    return text;
}

static void expect_text(const image *file, uint32_t target, const char *expected)
{
    hd_error error;
    char *text = read_ptx(file, target, &error);
    assert_ok(text, error);
    assert_string_equal(text, expected);
    free(text);
}

static void expect_refusal(const image *file, hd_status status, const char *words)
{
    hd_error error;
    char *text = read_ptx(file, 70, &error);
    bool refused = !text;
    free(text);
    assert_true(refused);
    assert_int_equal(error.status, status);
    assert_contains(error.message, words);
}

static void plain_and_compressed_ptx_read_alike(void **state)
{
    (void)state;
    const unsigned forms[] = {PLAIN, LZ4, ZSTD};
    for (size_t i = 0; i < HD_COUNT(forms); i++) {
        image file = image_of(forms[i]);
        expect_text(&file, 70, sample);
    }
}

static void the_newest_ptx_that_the_gpu_could_run_is_chosen(void **state)
{
    (void)state;
    image file = empty_image();
    add(&file, PTX, 90, PLAIN | FOR_ONE_CHIP, "90a");
    add(&file, PTX, 80, ZSTD, "80");
    add(&file, MACHINE_CODE, 86, PLAIN, "ELF");
    add(&file, PTX, 75, LZ4, "75");
    add(&file, PTX, 90, PLAIN, "90");
    expect_text(&file, 70, "75"); /* all are too new, so the oldest */
    expect_text(&file, 75, "75");
    expect_text(&file, 89, "80");
    expect_text(&file, 90, "90");
    expect_text(&file, 120, "90");
}

static void a_binary_without_ptx_gives_the_flag_to_add(void **state)
{
    (void)state;
    image file = empty_image();
    add(&file, MACHINE_CODE, 80, PLAIN, "ELF");
    expect_refusal(&file, HD_ERROR_NOT_FOUND, "-gencode arch=compute_75,code=compute_75");
}

static void each_wrong_field_is_named(void **state)
{
    (void)state;
    const struct {
        size_t at, bytes;
        uint64_t value;
        hd_status status;
        const char *words;
    } damage[] = {
        {0, 4, 0x464c457f, HD_ERROR_INPUT, "not a fat binary"},
        {4, 2, 2, HD_ERROR_UNSUPPORTED, "version 2"},
        {6, 2, 8, HD_ERROR_INPUT, "its size is wrong"},
        {8, 8, UINT64_MAX, HD_ERROR_INPUT, "its size is wrong"},
        {8, 8, 40, HD_ERROR_INPUT, "inside an entry's header"},
        {FILE_HEADER + 4, 4, 0, HD_ERROR_INPUT, "an entry's size"},
        {FILE_HEADER + PAYLOAD_AT, 8, UINT64_MAX - 79, HD_ERROR_INPUT, "an entry's size"},
        {FILE_HEADER + COMPRESSED_AT, 4, 4096, HD_ERROR_INPUT, "does not decompress"},
        {FILE_HEADER + EXPANDED_AT, 8, sizeof sample - 1, HD_ERROR_INPUT, "does not decompress"},
        {FILE_HEADER + EXPANDED_AT, 8, sizeof sample + 1, HD_ERROR_INPUT, "does not decompress"},
        {FILE_HEADER + EXPANDED_AT, 8, UINT64_MAX, HD_ERROR_INPUT, "over the limit"},
    };
    for (size_t i = 0; i < 2 * HD_COUNT(damage); i++) {
        image file = image_of(i % 2 ? LZ4 : ZSTD);
        put(&file, damage[i / 2].at, damage[i / 2].value, damage[i / 2].bytes);
        expect_refusal(&file, damage[i / 2].status, damage[i / 2].words);
    }
}

static void every_truncation_is_refused(void **state)
{
    (void)state;
    image file = image_of(ZSTD);
    while (file.size-- > 0)
        expect_refusal(&file, HD_ERROR_INPUT, "damaged");
}

static void random_damage_gives_text_or_a_message(void **state)
{
    (void)state;
    image sound = image_of(LZ4);
    add(&sound, PTX, 80, ZSTD, sample);
    add(&sound, PTX, 90, PLAIN, sample);
    uint64_t seed = 1;
    unsigned refused = 0, rounds = 5000;
    for (unsigned round = 0; round < rounds; round++) {
        image file = sound;
        for (int i = 0; i < 3; i++)
            put(&file, random_between(&seed, 0, file.size - 1), random_next(&seed), 1);
        hd_error error = {0};
        char *text = read_ptx(&file, (uint32_t)random_between(&seed, 70, 100), &error);
        assert_int_equal(!text, error.status != HD_OK);
        refused += !text;
        free(text);
    }
    assert_in_range(refused, rounds / 10, rounds - rounds / 10);
}

/* The body starts on line 3. */
#define KERNEL(body) ".entry k()\n{\n" body "ret;\n}\n\n\n\n"
#define STRIPPED "\n\n\n"
#define WRITE "mov.u32 %r1, %tid.x;\n"
#define READ "st.shared.u32 [0], %r1;\n"

static void a_stripped_comment_shows_by_its_operands(void **state)
{
    (void)state;
    assert_int_equal(hd_line_of_lost_text(KERNEL(WRITE STRIPPED)), 4);
    assert_int_equal(hd_line_of_lost_text(KERNEL(STRIPPED READ READ)), 3);
    assert_int_equal(hd_line_of_lost_text(KERNEL(WRITE READ) KERNEL(STRIPPED READ)), 9 + 3);
    assert_int_equal(hd_line_of_lost_text(KERNEL(WRITE STRIPPED READ)), 0);
    assert_int_equal(hd_line_of_lost_text(KERNEL(WRITE "\n\n")), 0); /* an empty asm */
    assert_int_equal(hd_line_of_lost_text(KERNEL(STRIPPED "atom.shared.add.u32 %r1, [0], 1;\n")),
                     0);
    assert_int_equal(hd_line_of_lost_text(KERNEL(STRIPPED "mov.b64 {%r1, %r2}, 0;\n" READ)), 0);
    assert_int_equal(hd_line_of_lost_text(".entry "), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_and_compressed_ptx_read_alike),
        cmocka_unit_test(the_newest_ptx_that_the_gpu_could_run_is_chosen),
        cmocka_unit_test(a_binary_without_ptx_gives_the_flag_to_add),
        cmocka_unit_test(each_wrong_field_is_named),
        cmocka_unit_test(every_truncation_is_refused),
        cmocka_unit_test(random_damage_gives_text_or_a_message),
        cmocka_unit_test(a_stripped_comment_shows_by_its_operands),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
