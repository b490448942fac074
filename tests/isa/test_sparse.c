/* sst and .sstarr. */
#include "base/bits.h"
#include "tests/isa/snippet.h"

#include <math.h>

#define SLOTS ".sstarr .align 4 .b8 slots[128];"
/* Threads 3, 7 and 20 have 1.5, 2.5 and 4 in %f0. The output starts at word OUT. */
#define THREE_VALUES                                                    \
    "mov.f32 %f0, 0.0; setp.eq.u32 %p0, %r0, 3; @%p0 mov.f32 %f0, 1.5;" \
    "setp.eq.u32 %p0, %r0, 7; @%p0 mov.f32 %f0, 2.5;"                   \
    "setp.eq.u32 %p0, %r0, 20; @%p0 mov.f32 %f0, 4.0;"                  \
    "mov.f32 %f1, 9.0; st.f32 [%rd1+512], %f1; st.f32 [%rd1+640], %f1;\n"
#define SST "sst.sstarr.f32 %r1, [%rd0+512], %r0, %f0;"
enum { OUT = 128 };

static void assert_three_values(const snippet_result *result)
{
    float expected[64] = {1.5F, 2.5F, 4, [32] = 3, 7, 20};
    for (size_t i = 35; i < HD_COUNT(expected); i++)
        expected[i] = 9; /* as they were */
    assert_memory_equal(&result->words[OUT], expected, sizeof expected);
    assert_threads(result, 32, 2);
}

static void values_are_packed_and_followed_by_their_slots(void **state)
{
    (void)state;
    assert_three_values(RUN(.declarations = SLOTS, .body = THREE_VALUES SST));
    assert_three_values(RUN(.body = THREE_VALUES SLOTS SST));
    assert_three_values(RUN(.declarations = ".extern .sstarr .align 4 .b8 slots[];",
                            .body = THREE_VALUES SST, .dynamic_shared_bytes = 128));
}

static void it_counts_as_one_instruction(void **state)
{
    (void)state;
    const snippet_result *result = RUN(.declarations = SLOTS, .body = SST);
    assert_int_equal(result->warp_instructions, SNIPPET_INSTRUCTIONS + 1);
    assert_int_equal(result->thread_instructions, 32 * (SNIPPET_INSTRUCTIONS + 1));
}

static void d_is_the_last_values_position_or_address(void **state)
{
    (void)state;
    assert_threads(RUN(.body = SLOTS "sst.sstarr.f32 %r1, [%rd0+512], %r0, 0f80000000;"), 32, -1);
    assert_threads(RUN(.body =
                           SLOTS THREE_VALUES "add.u64 %rd2, %rd0, 512;"
                                              "sst.sstarr.f32 %rd2, [%rd2], %r0, %f0;"
                                              "sub.u64 %rd2, %rd2, %rd0; cvt.u32.u64 %r1, %rd2;"),
                   32, 512 + 4 * 2);
    assert_threads(RUN(.body = SLOTS "sst.sstarr.f32 %rd2, [%rd0+512], %r0, 0.0;"
                                     "sub.u64 %rd2, %rd2, %rd0; cvt.u32.u64 %r1, %rd2;"),
                   32, 512 - 4);
}

static void a_comment_may_hide_it(void **state)
{
    (void)state;
    assert_three_values(RUN(.body = THREE_VALUES "/*\nCPTX_BEGIN\n" SLOTS SST "\nCPTX_END\n*/"));
    assert_three_values(RUN(.body = THREE_VALUES "/* CPTX_BEGIN " SLOTS SST " CPTX_END */"));
    /* As nvcc writes it when each line is an asm statement; and with two parts in one comment. */
    assert_three_values(RUN(.body = THREE_VALUES "/*\r\n\t// end inline asm\r\n\tCPTX_BEGIN\r\n"
                                                 "// end inline asm\r\n" SLOTS "\r\n\tCPTX_END\r\n"
                                                 "trap;\rCPTX_BEGIN\r" SST "CPTX_END trap; */"));
    assert_threads(RUN(.body = "mov.u32 %r1, 5; /* not after CPTX_BEGIN trap; CPTX_END */"), 32, 5);
    assert_fails(TRY(.body = "/*\nCPTX_BEGIN\nCPTX_END\n*/ /*\n CPTX_BEGIN\n*/ /* CPTX_END */"),
                 HD_ERROR_INPUT, "test.ptx:7:2: CPTX_BEGIN needs a CPTX_END");
}

static void its_barrier_is_none_of_bars(void **state)
{
    (void)state;
    /* If sst shared one of these, the first warp's arrivals would open it for the second alone. */
    const snippet_result *result =
        RUN(.declarations = ".sstarr .f32 slots[64];", .threads = 64,
            .body = "setp.ge.u32 %p0, %r0, 32; mov.u32 %r2, 0;\n"
                    "next: @!%p0 bar.arrive %r2, 64; add.u32 %r2, %r2, 1;"
                    "setp.lt.u32 %p1, %r2, 16; @%p1 bra next;\n"
                    "sst.sstarr.f32 %r1, [%rd0+512], %r0, 1.0; @%p0 bar.sync 15, 64;");
    assert_threads(result, 64, 63);
    assert_fails(TRY(.body = "bar.sync 16;"), HD_ERROR_ILLEGAL_INSTRUCTION, "must be below 16");
}

static void it_works_in_functions_and_on_several_paths(void **state)
{
    (void)state;
    assert_three_values(RUN(.body = SLOTS THREE_VALUES "setp.lt.u32 %p1, %r0, 5; @%p1 bra low;" SST
                                                       "bra done; low:" SST));
    assert_three_values(RUN(.declarations =
                                ".func (.reg .b32 d) f(.reg .b64 p, .reg .b32 i, .reg .f32 v)"
                                "{ sst.sstarr.f32 d, [p+512], i, v; }",
                            .body = SLOTS THREE_VALUES "call (%r1), f, (%rd0, %r0, %f0);"));
}

static void misuse_is_reported(void **state)
{
    (void)state;
    assert_fails(TRY(.body = SLOTS "add.u32 %r0, %r0, 1;" SST), HD_ERROR_ILLEGAL_ADDRESS,
                 "thread (31, 0, 0): sst to slot 32, but a block of 32 threads has slots 0 to 31");
    assert_fails(TRY(.body = SLOTS "sub.u32 %r0, %r0, 1;" SST), HD_ERROR_ILLEGAL_ADDRESS,
                 "sst to slot -1");
    assert_fails(TRY(.body = SLOTS SST, .threads = 33), HD_ERROR_ILLEGAL_ADDRESS,
                 "has 128 bytes, but sst needs 132");
    assert_fails(TRY(.body = SLOTS "sst.sstarr.f32 %r1, [%rd1], %r0, 1.0;"),
                 HD_ERROR_ILLEGAL_ADDRESS, "the same base");
    assert_fails(TRY(.body = SLOTS "sst.sstarr.f32 %r1, [%rd0+3844], %r0, 1.0;"),
                 HD_ERROR_ILLEGAL_ADDRESS, "4 bytes past the allocation");
    assert_fails(TRY(.body = SLOTS "sst.sstarr.f32 %r1, [%rd0+2], %r0, 1.0;"), HD_ERROR_MISALIGNED,
                 "misaligned");
    assert_fails(TRY(.body = SST), HD_ERROR_INPUT, "sst needs an array");
    assert_fails(TRY(.body = SLOTS "sst.sstarr.f32 %r1, %rd0, %r0, 1.0;"), HD_ERROR_INPUT,
                 "needs an address");
    assert_fails(TRY(.body = SLOTS "sst.sstarr.f32 %r1, [%rd0], %r0;"), HD_ERROR_INPUT,
                 "takes 4 operands");
    assert_fails(TRY(.body = SLOTS "sst.sstarr.f64 %r1, [%rd0], %r0, 1.0;"), HD_ERROR_UNSUPPORTED,
                 "sst.sstarr.f64");
}

/* ---- Random blocks, against a plain loop ---- */

enum { MOST = 1024, BLOCKS = 2, ROUNDS = 2, GONE = -1 };

typedef struct {
    struct {
        int32_t slot; /* GONE: the thread exits instead */
        float value;
        int32_t d;
        float seen; /* word 0 of the output, read just after sst */
    } threads[MOST];
    float out[2 * MOST];
} round_data;

static const char rounds_kernel[] =
    ".version 8.0 .target sm_80 .address_size 64\n"
    ".entry k(.param .u64 data) { .sstarr .f32 slots[1024];\n"
    ".reg .b32 t, x, y, slot, v, d, round; .reg .b64 base, own; .reg .pred p;\n"
    "mov.u32 t, %tid.x; mov.u32 x, %ntid.x; mov.u32 y, %tid.y; mad.lo.u32 t, x, y, t;\n"
    "ld.param.u64 base, [data]; mov.u32 x, %ctaid.x; mad.wide.u32 base, x, 49152, base;\n"
    "mov.u32 round, 0;\n"
    "next: mad.wide.u32 own, t, 16, base; ld.global.v2.b32 {slot, v}, [own];\n"
    "setp.lt.s32 p, slot, 0; @p exit;\n"
    "sst.sstarr.f32 d, [base+16384], slot, v;\n"
    "ld.global.b32 v, [base+16384]; st.global.v2.b32 [own+8], {d, v};\n"
    "add.u64 base, base, 24576; add.u32 round, round, 1; setp.lt.u32 p, round, 2; @p bra next; }";

/* Threads get distinct slots in a random order. Those from `staying` on exit. */
static void draw_round(round_data *r, uint32_t threads, uint32_t staying, uint64_t *seed)
{
    static const float values[] = {1.5F, -3, 0x1p-149F, NAN, INFINITY, 0.0F, -0.0F};
    uint64_t density = random_next(seed) % 5;
    for (uint32_t t = 0; t < threads; t++) {
        uint64_t other = random_next(seed) % (t + 1);
        r->threads[t].slot = r->threads[other].slot;
        r->threads[other].slot = (int32_t)t;
        float value = density == 4 ? (float)t + 1 : values[random_next(seed) % HD_COUNT(values)];
        r->threads[t].value = random_next(seed) % 4 < density ? value : 0;
    }
    for (uint32_t t = staying; t < threads; t++)
        r->threads[t].slot = GONE;
    for (size_t i = 0; i < HD_COUNT(r->out); i++)
        r->out[i] = 9;
}

static void finish_round(round_data *r, uint32_t threads)
{
    float slots[MOST] = {0};
    for (uint32_t t = 0; t < threads; t++)
        if (r->threads[t].slot != GONE)
            slots[r->threads[t].slot] = r->threads[t].value;
    uint32_t count = 0;
    memset(r->out, 0, threads * sizeof(float));
    for (uint32_t slot = 0; slot < threads; slot++) {
        if (slots[slot] != 0) {
            r->out[count] = slots[slot];
            r->out[threads + count++] = (float)slot;
        }
    }
    for (uint32_t t = 0; t < threads && r->threads[t].slot != GONE; t++) {
        r->threads[t].d = (int32_t)count - 1;
        r->threads[t].seen = r->out[0];
    }
}

static void check_block_size(machine *m, uint64_t data, uint32_t threads, uint64_t *seed)
{
    static round_data expected[BLOCKS * ROUNDS];
    round_data *rounds = machine_at(m, data);
    uint32_t staying = threads;
    for (size_t i = 0; i < HD_COUNT(expected); i++) {
        staying = i % ROUNDS ? staying : threads;
        if (random_next(seed) % 3 == 0)
            staying = 1 + (uint32_t)(random_next(seed) % staying);
        draw_round(&rounds[i], threads, staying, seed);
        expected[i] = rounds[i];
        finish_round(&expected[i], threads);
    }
    uint32_t height = threads % 3 ? 1 : 3;
    m->load_delay = threads % 5;
    assert_ok(
        machine_run(m, "k", (hd_dim){BLOCKS, 1, 1}, (hd_dim){threads / height, height, 1}, &data),
        m->error);
    assert_memory_equal(rounds, expected, sizeof expected);
}

static void every_block_size_agrees_with_a_plain_loop(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (hd_level level = HD_PORTABLE; level < HD_LEVELS; level++) {
        if (!hd_level_available(level))
            continue;
        machine *m = machine_new(level, rounds_kernel);
        uint64_t data = machine_buffer(m, NULL, sizeof(round_data[BLOCKS][ROUNDS]));
        for (uint32_t threads = 1; threads <= MOST; threads += level == HD_PORTABLE ? 1 : 33)
            check_block_size(m, data, threads, &seed);
        machine_free(m);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_packed_and_followed_by_their_slots),
        cmocka_unit_test(it_counts_as_one_instruction),
        cmocka_unit_test(d_is_the_last_values_position_or_address),
        cmocka_unit_test(a_comment_may_hide_it),
        cmocka_unit_test(its_barrier_is_none_of_bars),
        cmocka_unit_test(it_works_in_functions_and_on_several_paths),
        cmocka_unit_test(misuse_is_reported),
        cmocka_unit_test(every_block_size_agrees_with_a_plain_loop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
