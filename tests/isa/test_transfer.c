/* Loads and stores of every shape, with the patterns of addresses that have vector code and those
 * that have none, against a model that moves a byte at a time. */
#include "base/bits.h"
#include "tests/isa/harness.h"
#include "tests/testing.h"

#include <stdio.h>
#include <stdlib.h>

enum { AREA = 1024, IDLE = 1 << 30, REGISTERS = 4 };

typedef struct {
    const char *type;
    unsigned bytes, count;
} shape;

static const shape shapes[] = {
    {"u8", 1, 1},     {"s8", 1, 1},     {"s16", 2, 1},    {"u32", 4, 1},    {"s32", 4, 1},
    {"u64", 8, 1},    {"v2.s8", 1, 2},  {"v4.u8", 1, 4},  {"v2.u16", 2, 2}, {"v4.s16", 2, 4},
    {"v2.u32", 4, 2}, {"v4.u32", 4, 4}, {"v2.u64", 8, 2},
};

/* What the kernel is given, and gives back. */
typedef struct {
    uint8_t area[AREA];
    uint32_t from[HD_LANES], to[HD_LANES]; /* offsets in the area, or IDLE */
    uint64_t loaded[HD_LANES][REGISTERS];
} exchange;

/* Copies the area into shared memory, works on the one in `space`, and copies it back. */
static char *write_kernel(shape s, unsigned register_bits, bool in_shared, bool is_generic)
{
    static const char *const lists[] = {"", "v0", "{v0, v1}", "", "{v0, v1, v2, v3}"};
    const char *space = is_generic ? "" : in_shared ? ".shared" : ".global";
    char *text = NULL;
    assert_true(
        asprintf(&text,
                 ".version 8.0 .target sm_80 .address_size 64 .entry k(.param .u64 x) {\n"
                 ".reg .b%u v<4>; .reg .b64 g, s, base, at, own, w<4>; .reg .b32 from, to;\n"
                 ".reg .pred p, in_shared; .shared .align 16 .b8 copy[1024];\n"
                 "setp.ne.u32 in_shared, %d, 0; ld.param.u64 g, [x]; mov.u32 from, %%tid.x;\n"
                 "mov.u64 s, copy; mad.wide.u32 s, from, 32, s; mad.wide.u32 own, from, 32, g;\n"
                 "ld.global.v2.u64 {w0, w1}, [own]; ld.global.v2.u64 {w2, w3}, [own+16];\n"
                 "st.shared.v2.u64 [s], {w0, w1}; st.shared.v2.u64 [s+16], {w2, w3}; bar.sync 0;\n"
                 "mad.wide.u32 at, from, 4, g; ld.global.u32 from, [at+1024];\n"
                 "ld.global.u32 to, [at+1152]; %s base, %s;\n"
                 "mov.b%u v0, 0; mov.b%u v1, 0; mov.b%u v2, 0; mov.b%u v3, 0;\n"
                 "setp.lt.u32 p, from, 1024; mad.wide.u32 at, from, 1, base; @p ld%s.%s %s, [at];\n"
                 "bar.sync 0;\n"
                 "setp.lt.u32 p, to, 1024; mad.wide.u32 at, to, 1, base; @p st%s.%s [at], %s;\n"
                 "bar.sync 0; ld.shared.v2.u64 {w0, w1}, [s]; ld.shared.v2.u64 {w2, w3}, [s+16];\n"
                 "@in_shared st.global.v2.u64 [own], {w0, w1};\n"
                 "@in_shared st.global.v2.u64 [own+16], {w2, w3};\n"
                 "st.global.b%u [own+1280], v0; st.global.b%u [own+1288], v1;\n"
                 "st.global.b%u [own+1296], v2; st.global.b%u [own+1304], v3; ret; }\n",
                 register_bits, in_shared, in_shared && is_generic ? "cvta.shared.u64" : "mov.u64",
                 in_shared ? "copy" : "g", register_bits, register_bits, register_bits,
                 register_bits, space, s.type, lists[s.count], space, s.type, lists[s.count],
                 register_bits, register_bits, register_bits, register_bits) > 0);
    return text;
}

/* Runs of 1 to 32 lanes that are consecutive or alike, and at times some idle ones. */
static void choose_offsets(uint32_t *offsets, uint32_t size, uint64_t *seed)
{
    const uint32_t run = 1U << random_between(seed, 0, 5),
                   stride = random_next(seed) % 3 ? size : 0;
    const uint64_t idle = random_next(seed) % 3 ? 0 : random_next(seed);
    uint32_t start = 0;
    for (uint32_t lane = 0; lane < HD_LANES; lane++) {
        if (lane % run == 0)
            start = (uint32_t)random_between(seed, 0, AREA / size - run) * size;
        offsets[lane] = idle >> lane & 1 ? IDLE : start + lane % run * stride;
    }
}

/* Of lanes that store to one place, the last wins. */
static void model(exchange *x, shape s, unsigned register_bits)
{
    for (size_t lane = 0; lane < HD_LANES; lane++) {
        for (size_t k = 0; k < s.count && x->from[lane] != IDLE; k++) {
            uint64_t value = 0;
            memcpy(&value, &x->area[x->from[lane] + k * s.bytes], s.bytes);
            if (strchr(s.type, 's') && value >> (8 * s.bytes - 1))
                value |= ~hd_low_bits(8 * (uint64_t)s.bytes);
            x->loaded[lane][k] = value & hd_low_bits(register_bits);
        }
    }
    for (size_t lane = 0; lane < HD_LANES; lane++)
        for (size_t k = 0; k < s.count && x->to[lane] != IDLE; k++)
            memcpy(&x->area[x->to[lane] + k * s.bytes], &x->loaded[lane][k], s.bytes);
}

static void check(hd_level level, shape s, unsigned variant, uint64_t *seed)
{
    const unsigned register_bits = variant & 4 || s.bytes == 8 ? 64 : 32;
    char *text = write_kernel(s, register_bits, variant & 1, variant & 2);
    machine *m = machine_new(level, text);
    const uint64_t address = machine_buffer(m, NULL, sizeof(exchange));
    for (unsigned trial = 0; trial < 40; trial++) {
        exchange x = {0};
        for (size_t i = 0; i < AREA; i++)
            x.area[i] = (uint8_t)random_next(seed);
        choose_offsets(x.from, s.bytes * s.count, seed);
        choose_offsets(x.to, s.bytes * s.count, seed);
        memcpy(machine_at(m, address), &x, sizeof x);
        m->is_untimed = trial % 2;
        assert_ok(machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){HD_LANES, 1, 1}, &address),
                  m->error);
        model(&x, s, register_bits);
        if (memcmp(machine_at(m, address), &x, sizeof x) != 0)
            fail_msg("trial %u at level %u went wrong in\n%s", trial, level, text);
    }
    machine_free(m);
    free(text);
}

static void every_pattern_moves_the_right_bytes(void **state)
{
    (void)state;
    uint64_t seed = 11;
    for (hd_level level = HD_PORTABLE; level < HD_LEVELS; level++)
        for (size_t i = 0; hd_level_available(level) && i < 8 * HD_COUNT(shapes); i++)
            check(level, shapes[i / 8], i % 8, &seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_pattern_moves_the_right_bytes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
