/* wmma from memory to memory, against products worked out here. Which lane holds which element is
 * held against an H200 by tests/platforms/cuda/test_silicon.py. */
#include "tests/isa/numbers.h"
#include "tests/isa/snippet.h"

#include <stdio.h>

enum { A, B, C, D, MATRICES };
enum { MATRIX_BYTES = 4096, ALL_BYTES = MATRICES * MATRIX_BYTES, PADDING_BITS = 256 };

typedef struct {
    unsigned m, n, k;
    const char *types[MATRICES], *suffix;
    unsigned a_registers, b_registers;
} product;

typedef struct {
    const product *p;
    unsigned by_column; /* a bit for each matrix */
    const char *space;
    bool has_stride;
} variant;

static unsigned rows_of(const product *p, unsigned matrix)
{
    return matrix == B ? p->k : p->m;
}

static unsigned columns_of(const product *p, unsigned matrix)
{
    return matrix == A ? p->k : p->n;
}

static unsigned stride_of(variant v, unsigned matrix)
{
    return (v.by_column >> matrix & 1 ? rows_of : columns_of)(v.p, matrix) +
           (v.has_stride ? PADDING_BITS / bits_of(v.p->types[matrix]) : 0);
}

static int value_at(const product *p, unsigned matrix, unsigned row, unsigned column)
{
    uint64_t seed = (matrix * 256 + row) * 256 + column;
    const char kind = p->types[matrix][0];
    const int value = (int)(random_next(&seed) % 8);
    return !strcmp(p->types[matrix], "b1") ? value & 1 : kind == 'u' ? value : value - 4;
}

static int result_at(const product *p, unsigned row, unsigned column)
{
    int sum = value_at(p, C, row, column);
    for (unsigned k = 0; k < p->k; k++) {
        int a = value_at(p, A, row, k), b = value_at(p, B, k, column);
        sum += strstr(p->suffix, "xor") ? a ^ b : a * b;
    }
    return sum;
}

static void fill(variant v, unsigned matrix, uint8_t *memory)
{
    const char *type = v.p->types[matrix];
    const unsigned bits = bits_of(type), stride = stride_of(v, matrix);
    for (unsigned row = 0; row < rows_of(v.p, matrix); row++)
        for (unsigned column = 0; column < columns_of(v.p, matrix); column++) {
            size_t at = v.by_column >> matrix & 1 ? column * stride + row : row * stride + column;
            uint64_t value = encode(type, matrix == D ? result_at(v.p, row, column)
                                                      : value_at(v.p, matrix, row, column));
            at = at * bits + (size_t)matrix * MATRIX_BYTES * 8;
            for (size_t i = 0; i < bits; i++, at++)
                memory[at / 8] |= (uint8_t)((value >> i & 1) << at % 8);
        }
}

static const char *layout_of(variant v, unsigned matrix)
{
    return v.by_column >> matrix & 1 ? "col" : "row";
}

/* Where it can, D takes A's registers, so that the first half of a product overwrites a factor. */
static void print_fragment(FILE *text, const product *p, unsigned matrix)
{
    const unsigned bits = bits_of(p->types[matrix]);
    const unsigned count = matrix == A   ? p->a_registers
                           : matrix == B ? p->b_registers
                                         : p->m * p->n / (bits == 16 ? 64 : 32);
    for (unsigned i = 0; i < count; i++)
        fprintf(text, "%s%%%c%u", i ? ", " : "{", bits == 64 ? 'd' : 'r', matrix % D * 8 + i);
    fputs("}", text);
}

static void print_transfer(FILE *text, variant v, unsigned matrix)
{
    const product *p = v.p;
    fprintf(text, "wmma.%s.%c.sync.aligned.%s.m%un%uk%u%s.%s ", matrix == D ? "store" : "load",
            "abcd"[matrix], layout_of(v, matrix), p -> m, p -> n, p -> k, v.space,
            p->types[matrix]);
    if (matrix != D)
        print_fragment(text, p, matrix);
    fprintf(text, "%s[%s+%u]%s", matrix == D ? "" : ", ", v.space[1] == 's' ? "tile" : "%base",
            matrix * MATRIX_BYTES, matrix == D ? ", " : "");
    if (matrix == D)
        print_fragment(text, p, matrix);
    if (v.has_stride)
        fprintf(text, ", %u", stride_of(v, matrix));
    fputs(";\n", text);
}

static void print_product(FILE *text, variant v)
{
    const product *p = v.p;
    fprintf(text, "wmma.mma.sync.aligned.%s.%s.m%un%uk%u.%s", layout_of(v, A), layout_of(v, B),
            p->m, p->n, p->k, p->types[D]);
    if (strcmp(p->types[A], "f16"))
        fprintf(text, ".%s.%s", p->types[A], p->types[B]);
    fprintf(text, ".%s%s ", p->types[C], p->suffix);
    for (unsigned i = 0; i < MATRICES; i++) {
        print_fragment(text, p, (i + D) % MATRICES);
        fputs(i + 1 < MATRICES ? ", " : ";\n", text);
    }
}

static void print_copy(FILE *text, const char *from, const char *to)
{
    fprintf(text,
            "{ mov.u32 %%i, %%tid.x; again: mad.wide.u32 %%p, %%i, 8, %s; ld.b64 %%w, [%%p];"
            "mad.wide.u32 %%p, %%i, 8, %s; st.b64 [%%p], %%w; add.u32 %%i, %%i, 32;"
            "setp.lt.u32 %%more, %%i, %d; @%%more bra again; }\n",
            from, to, ALL_BYTES / 8);
}

/* Generic addresses, like shared ones, are of a copy in shared memory. */
static char *kernel_of(variant v)
{
    char *kernel = NULL;
    size_t size = 0;
    FILE *text = open_memstream(&kernel, &size);
    assert_non_null(text);
    const bool is_global = v.space[1] == 'g';
    fprintf(text,
            ".version 8.0 .target sm_80 .entry k(.param .u64 at) { .reg .pred %%more;"
            ".reg .b32 %%r<24>, %%i; .reg .b64 %%d<24>, %%base, %%global, %%p, %%w;"
            ".shared .align 32 .b8 tile[%d]; ld.param.u64 %%global, [at]; %s;\n",
            ALL_BYTES, is_global ? "mov.u64 %base, %global" : "cvta.shared.u64 %base, tile");
    print_copy(text, "%global", "%base");
    for (unsigned matrix = A; matrix < D; matrix++)
        print_transfer(text, v, matrix);
    print_product(text, v);
    print_transfer(text, v, D);
    print_copy(text, "%base", "%global");
    fputs("}", text);
    fclose(text);
    return kernel;
}

static void check(variant v, hd_level level)
{
    uint8_t memory[ALL_BYTES] = {0};
    for (unsigned matrix = A; matrix < D; matrix++)
        fill(v, matrix, memory);
    char *kernel = kernel_of(v);
    machine *m = machine_new(hd_level_available(level) ? level : HD_PORTABLE, kernel);
    m->load_delay = 3;
    const uint64_t at = machine_buffer(m, memory, sizeof memory);
    assert_ok(machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){HD_LANES, 1, 1}, &at), m->error);
    fill(v, D, memory);
    if (memcmp(machine_at(m, at), memory, sizeof memory))
        fail_msg("wrong result of\n%s", kernel);
    machine_free(m);
    free(kernel);
}

/* Every matrix is tried in both layouts, in each space. */
static void check_variants(product p)
{
    static const char spaces[][8] = {".global", ".shared", ""};
    const unsigned fixed = bits_of(p.types[A]) < 8 ? 1U << A | 1U << B : 0;
    for (unsigned i = 0; i < 4 * HD_COUNT(spaces); i++) {
        const unsigned by_column = ((i & 1 ? 0x6U : 0x9U) & ~fixed) | (fixed & 1U << B);
        check((variant){&p, by_column, spaces[i / 4], i & 2}, (hd_level)(i % HD_LEVELS));
    }
}

static void products_of_depth_16_in_each_shape(void **state)
{
    (void)state;
    for (unsigned m = 8; m <= 32; m *= 2) {
        const unsigned n = 256 / m;
        for (unsigned i = 0; i < 4; i++)
            check_variants((product){
                m, n, 16, {"f16", "f16", i & 1 ? "f16" : "f32", i & 2 ? "f16" : "f32"}, "", 8, 8});
        check_variants((product){m, n, 16, {"bf16", "bf16", "f32", "f32"}, "", m / 4, n / 4});
        check_variants((product){m, n, 16, {"s8", "s8", "s32", "s32"}, "", m / 8, n / 8});
        check_variants((product){m, n, 16, {"u8", "s8", "s32", "s32"}, ".satfinite", m / 8, n / 8});
    }
}

static void products_of_wide_and_narrow_elements(void **state)
{
    (void)state;
    check_variants((product){16, 16, 8, {"tf32", "tf32", "f32", "f32"}, "", 4, 4});
    check_variants((product){8, 8, 4, {"f64", "f64", "f64", "f64"}, ".rn", 1, 1});
    check_variants((product){8, 8, 32, {"s4", "s4", "s32", "s32"}, "", 1, 1});
    check_variants((product){8, 8, 128, {"b1", "b1", "s32", "s32"}, ".xor.popc", 1, 1});
    check_variants((product){8, 8, 128, {"b1", "b1", "s32", "s32"}, ".and.popc", 1, 1});
}

static void wrong_fragments_and_addresses_are_reported(void **state)
{
    (void)state;
    assert_fails(TRY(.body = "wmma.load.a.sync.aligned.row.m16n16k16.f16 {%r2, %r3}, [%rd0];"),
                 HD_ERROR_INPUT, "a vector of 8 elements");
    assert_fails(TRY(.body = "wmma.load.a.sync.aligned.col.m8n8k32.s4 {%r2}, [%rd0];"),
                 HD_ERROR_UNSUPPORTED, "wmma.load.a");
    assert_fails(TRY(.body = "wmma.load.a.sync.aligned.row.m16n16k16.u8 {%r2, %r3}, [%rd0], 4096;"),
                 HD_ERROR_ILLEGAL_ADDRESS, "illegal address");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_of_depth_16_in_each_shape),
        cmocka_unit_test(products_of_wide_and_narrow_elements),
        cmocka_unit_test(wrong_fragments_and_addresses_are_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
