/* shfl, against the pseudocode of the PTX manual's section on shfl.sync. */
#include "tests/isa/harness.h"
#include "tests/testing.h"

#include <stdio.h>

enum { UP, DOWN, BFLY, IDX, MODES };
static const char *const mode_names[MODES] = {"up", "down", "bfly", "idx"};

typedef struct {
    int lane;
    bool in_range;
} source;

static source model(unsigned mode, int lane, uint32_t b, uint32_t c)
{
    int bval = (int)(b % 32), cval = (int)(c % 32), segmask = (int)(c / 256 % 32);
    int max_lane = (lane & segmask) | (cval & ~segmask), min_lane = lane & segmask, j = 0;
    bool pval = false;
    switch (mode) {
    case UP:
        j = lane - bval;
        pval = j >= max_lane;
        break;
    case DOWN:
        j = lane + bval;
        pval = j <= max_lane;
        break;
    case BFLY:
        j = lane ^ bval;
        pval = j <= max_lane;
        break;
    default:
        j = min_lane | (bval & ~segmask);
        pval = j <= max_lane;
    }
    return (source){pval ? j : lane, pval};
}

#define HEADER                                                                           \
    ".version 8.0 .target sm_80 .address_size 64\n"                                      \
    ".entry k(.param .u64 data, .param .u32 members, .param .u32 skew) {\n"              \
    ".reg .b32 lane, i, n, a, b, c, d, e, mask, x; .reg .b64 at; .reg .pred p, q, in;\n" \
    "mov.u32 lane, %%laneid; ld.param.u64 at, [data];\n"

static void run_warp(machine *m, uint64_t data, uint32_t members, uint32_t skew)
{
    assert_ok(machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){HD_LANES, 1, 1},
                          (const uint64_t[]){data, members, skew}),
              m->error);
}

/* ---- Every b, segment mask and clamp ---- */

enum { CASES = 32 * 32 * 32, UNTOUCHED = 0xfff };

/* In round i a lane takes case i + skew * lane, and sets all the bits of b and c that must be
 * ignored if the case is odd. It shuffles into another register with a predicate, then in place. */
static machine *every_case(hd_level level, unsigned mode, bool is_legacy)
{
    const char *sync = is_legacy ? "" : ".sync", *mask = is_legacy ? "" : ", mask";
    char text[2000];
    snprintf(text, sizeof text,
             HEADER "ld.param.u32 mask, [members]; mad.wide.u32 at, lane, 4, at; mov.u32 i, 0;\n"
                    "bfe.u32 x, mask, lane, 1; setp.ne.u32 in, x, 0;\n"
                    "next: ld.param.u32 n, [skew]; mad.lo.u32 n, n, lane, i; bfe.s32 x, n, 0, 1;\n"
                    "bfi.b32 b, n, x, 0, 5; shr.u32 n, n, 5; bfi.b32 c, n, x, 0, 5;\n"
                    "shr.u32 n, n, 5; bfi.b32 c, n, c, 8, 5;\n"
                    "add.u32 a, lane, 1; mov.u32 d, %d; setp.ne.u32 p, x, 0;\n"
                    "@in shfl%s.%s.b32 d|p, a, b, c%s;\n"
                    "@in shfl%s.%s.b32 a, a, b, c%s;\n"
                    "bfi.b32 d, a, d, 12, 12; @p or.b32 d, d, 0x1000000; st.global.u32 [at], d;\n"
                    "add.u64 at, at, 128; add.u32 i, i, 1; setp.lt.u32 q, i, %d; @q bra next; }",
             UNTOUCHED, sync, mode_names[mode], mask, sync, mode_names[mode], mask, CASES);
    return machine_new(level, text);
}

static uint32_t expected_word(unsigned mode, uint32_t lane, uint32_t n, hd_lanes members)
{
    if (!(members >> lane & 1))
        return UNTOUCHED | (lane + 1) << 12 | (n & 1) << 24;
    source from = model(mode, (int)lane, n % 32, n / 32 % 32 + n / 1024 % 32 * 256);
    uint32_t value = members >> from.lane & 1 ? (uint32_t)from.lane + 1 : 0;
    return value | value << 12 | (uint32_t)from.in_range << 24;
}

static void check_every_case(machine *m, unsigned mode, hd_lanes members, uint32_t skew)
{
    uint64_t data = machine_buffer(m, NULL, sizeof(uint32_t[CASES][HD_LANES]));
    run_warp(m, data, members, skew);
    const uint32_t *words = machine_at(m, data);
    for (uint32_t i = 0; i < CASES; i++)
        for (uint32_t lane = 0; lane < HD_LANES; lane++, words++) {
            uint32_t n = i + skew * lane, expected = expected_word(mode, lane, n, members);
            if (*words != expected)
                fail_msg("shfl.%s, members 0x%x, case 0x%x: lane %u gave 0x%x, not 0x%x",
                         mode_names[mode], members, n % CASES, lane, *words, expected);
        }
    assert_int_equal(!!(m->events & HD_WARNED), members != HD_ALL_LANES);
}

static void every_offset_segment_and_clamp_follows_the_manual(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (hd_level level = HD_PORTABLE; level < HD_LEVELS; level++)
        for (unsigned form = 0; form < 2 * MODES && hd_level_available(level); form++) {
            machine *m = every_case(level, form % MODES, form / MODES);
            check_every_case(m, form % MODES, HD_ALL_LANES, 0);
            check_every_case(m, form % MODES, HD_ALL_LANES, 1021);
            check_every_case(m, form % MODES, ((hd_lanes)random_next(&seed) | 2) & ~1U, 37);
            machine_free(m);
        }
}

/* ---- Members on different paths ---- */

enum { PATHS = 3, EXITS = PATHS };

typedef struct {
    uint32_t path, mask, b, c, d, p, unused[2];
} lane_case;

/* Each path has a shfl of its own, with its own source register; one is in place, in a loop. */
static machine *three_paths(hd_level level, const char *mode)
{
    char text[2000];
    snprintf(text, sizeof text,
             HEADER "mad.wide.u32 at, lane, 32, at; ld.global.v4.u32 {n, mask, b, c}, [at];\n"
                    "setp.eq.u32 q, n, 3; @q exit;\n"
                    "setp.eq.u32 q, n, 1; @q bra one; setp.eq.u32 q, n, 2; @q bra two;\n"
                    "add.u32 a, lane, 100; shfl.sync.%s.b32 d|p, a, b, c, mask; bra done;\n"
                    "one: add.u32 e, lane, 200; shfl.sync.%s.b32 d|p, e, b, c, mask; bra done;\n"
                    "two: mov.u32 d, 299;\n"
                    "again: add.u32 d, d, 1; sub.u32 x, d, 300; setp.lt.u32 q, x, lane;\n"
                    "@q bra again; shfl.sync.%s.b32 d|p, d, b, c, mask;\n"
                    "done: selp.u32 x, 1, 0, p; st.global.v2.u32 [at+16], {d, x}; }",
             mode, mode, mode);
    return machine_new(level, text);
}

static void check_random_paths(machine *m, uint64_t data, unsigned mode, uint64_t *seed)
{
    lane_case *lanes = machine_at(m, data);
    hd_lanes group = random_next(seed) % 2 ? (hd_lanes)random_next(seed) : HD_ALL_LANES;
    uint64_t paths = PATHS + random_next(seed) % 2;
    for (unsigned i = 0; i < HD_LANES; i++)
        lanes[i] = (lane_case){.path = (uint32_t)(random_next(seed) % paths),
                               .mask = group >> i & 1 ? group : ~group,
                               .b = (uint32_t)random_next(seed),
                               .c = (uint32_t)random_next(seed)};
    run_warp(m, data, 0, 0);
    for (int i = 0; i < HD_LANES; i++) {
        if (lanes[i].path == EXITS)
            continue;
        source from = model(mode, i, lanes[i].b, lanes[i].c);
        uint32_t path = lanes[from.lane].path;
        assert_int_equal(lanes[i].p, from.in_range);
        if (path == EXITS)
            assert_int_equal(lanes[i].d, 0);
        else if (lanes[i].mask >> from.lane & 1) /* or else the manual leaves it open */
            assert_int_equal(lanes[i].d, 100 * (path + 1) + (uint32_t)from.lane);
    }
}

static void members_meet_across_paths(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (hd_level level = HD_PORTABLE; level < HD_LEVELS; level++)
        for (unsigned mode = 0; mode < MODES && hd_level_available(level); mode++) {
            machine *m = three_paths(level, mode_names[mode]);
            uint64_t data = machine_buffer(m, NULL, sizeof(lane_case[HD_LANES]));
            for (unsigned trial = 0; trial < 200; trial++)
                check_random_paths(m, data, mode, &seed);
            machine_free(m);
        }
}

static void the_legacy_form_sees_only_its_own_path(void **state)
{
    (void)state;
    char text[1000];
    snprintf(text, sizeof text,
             HEADER "mad.wide.u32 at, lane, 4, at; add.u32 a, lane, 1; setp.lt.u32 q, lane, 20;\n"
                    "@q bra low; shfl.up.b32 d, a, 4, 0; bra done;\n"
                    "low: shfl.down.b32 d, a, 4, 31;\n"
                    "done: st.global.u32 [at], d; }");
    machine *m = machine_new(HD_PORTABLE, text);
    uint64_t data = machine_buffer(m, NULL, sizeof(uint32_t[HD_LANES]));
    run_warp(m, data, 0, 0);
    const uint32_t *words = machine_at(m, data);
    for (uint32_t lane = 0; lane < HD_LANES; lane++)
        assert_int_equal(words[lane], lane < 16 ? lane + 5 : lane < 24 ? 0 : lane - 3);
    assert_contains(m->warning.message, "which is inactive");
    machine_free(m);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_offset_segment_and_clamp_follows_the_manual),
        cmocka_unit_test(members_meet_across_paths),
        cmocka_unit_test(the_legacy_form_sees_only_its_own_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
