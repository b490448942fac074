/* Counts are those of CUDA 13's ptxas, on the path that ordinary operands take. Chains follow the
 * latencies of tests/silicon/data. A slow path is the one that a zero takes. */
#include "isa/lower/recipes.h"

#include <fnmatch.h>

// clang-format off
#define PIECE(unit, slots, passes, chain) {HD_COST_##unit, slots, passes, chain}
#define ONE(...) .pieces = {PIECE(__VA_ARGS__)}

/* I2F, MUFU.RCP and F2I estimate the divisor's reciprocal, and a step of Newton's method follows. */
#define ESTIMATE PIECE(CONVERT, 3, 3, 3)
#define DIVISION(newton, ...) {ESTIMATE, PIECE(INT_MUL, newton, 5, 5), __VA_ARGS__}, .for_divisor = 2
/* A subroutine, with its call. */
#define LONG_DIVISION(corrections) \
    {PIECE(CONVERT, 6, 3, 3), PIECE(INT_MUL, 35, 52, 30), PIECE(INT, (corrections) + 3, corrections, corrections)}, \
    .branches = true
/* MUFU's estimate, then multiply-adds and the branch around the slow cases with BSSY and BSYNC. */
#define ROUNDED(first, last, slow_path) {PIECE first, PIECE last}, .slow = PIECE slow_path, .branches = true

/* The first that fits holds. */
static const hd_recipe recipes[] = {
    {"div.u32",                     DIVISION(5, PIECE(INT_MUL, 4, 5, 4), PIECE(INT, 6, 6, 9))},
    {"rem.u32",                     DIVISION(5, PIECE(INT_MUL, 4, 5, 4), PIECE(INT, 5, 5, 9))},
    {"div.s32",                     DIVISION(7, PIECE(INT_MUL, 5, 6, 4), PIECE(INT, 9, 9, 11))},
    {"rem.s32",                     DIVISION(7, PIECE(INT_MUL, 5, 6, 4), PIECE(INT, 7, 7, 11))},
    {"div.u64",                     LONG_DIVISION(30)},
    {"rem.u64",                     LONG_DIVISION(26)},
    {"div.s64",                     LONG_DIVISION(46)},
    {"rem.s64",                     LONG_DIVISION(40)},
    {"@(div|rem).[su]16",           {PIECE(CONVERT, 4, 4, 3), PIECE(FP32, 22, 10, 22)}, .branches = true},

    {"div.r[nzmp]*.f32",            ROUNDED((SFU, 2, 2, 1), (FP32, 8, 5, 8), (INT, 34, 22, 55))},
    {"rcp.r[nzmp]*.f32",            ROUNDED((SFU, 1, 1, 1), (FP32, 9, 5, 15), (INT, 18, 8, 30))},
    {"sqrt.r[nzmp]*.f32",           ROUNDED((SFU, 1, 1, 1), (FP32, 9, 5, 10), (INT, 12, 6, 28))},
    {"div.r[nzmp].f64",             ROUNDED((SFU, 2, 1, 1), (FP64, 14, 8, 13), (FP64, 66, 12, 45)), .since = 80},
    {"div.r[nzmp].f64",             ROUNDED((SFU, 2, 1, 1), (FP64, 14, 8, 11), (FP64, 66, 12, 45))},
    {"rcp.r[nzmp].f64",             ROUNDED((SFU, 1, 1, 1), (FP64, 10, 5, 9), (FP64, 26, 2, 22))},
    {"sqrt.r[nzmp].f64",            ROUNDED((SFU, 3, 1, 1), (FP64, 15, 8, 10), (FP64, 22, 2, 20))},
    {"rsqrt.approx.f64",            ROUNDED((SFU, 3, 1, 1), (FP64, 11, 5, 9), (FP64, 20, 2, 18))},

    /* Without .ftz, a comparison and products scale subnormals. */
    {"div.full*",                   {PIECE(SFU, 5, 1, 2), PIECE(FP32, 3, 3, 1)}, .for_divisor = 1},
    {"div.approx.f32",              {PIECE(SFU, 3, 1, 2), PIECE(FP32, 2, 2, 1)}, .for_divisor = 1},
    {"div.approx.ftz.f32",          {PIECE(SFU, 1, 1, 1), PIECE(FP32, 1, 1, 1)}, .for_divisor = 1},
    {"rcp.approx.f32",              ONE(SFU, 7, 1, 2)},
    {"@(sqrt|rsqrt|ex2|lg2).approx.f32", ONE(SFU, 4, 1, 2)},
    {"@(sin.*|cos.*|*.approx.ftz.f64)", ONE(SFU, 2, 1, 1)},
    {"@(min|max).f64",              ONE(FP64, 5, 1, 2)},

    /* IMAD.WIDE and IMAD.HI run at half the rate. */
    {"@(mul|mad).wide.[su]32",      ONE(INT_MUL, 1, 2, 1)},
    {"@(mul|mad).hi.[su]32",        ONE(INT_MUL, 1, 2, 2)},
    {"@(mul|mad).hi.u64",           ONE(INT_MUL, 7, 9, 5)},
    {"@(mul|mad).hi.s64",           ONE(INT_MUL, 17, 11, 9)},

    {"clz.b32",                     ONE(CONVERT, 2, 1, 1)},
    {"clz.b64",                     ONE(CONVERT, 6, 1, 2)},
    {"popc.b64",                    ONE(POPC, 3, 2, 1)},
    {"cvt.r[nz].f32.[su]@(16|32)",  ONE(INT, 1, 1, 1), .since = 86},             /* I2FP */
    {"cvt.r[nz]?(.relu).?(b)f16?(x2).f32", ONE(INT, 1, 1, 1), .since = 80},      /* F2FP */

    {"bar.warp.sync",               ONE(CONTROL, 1, 0, 1)},                      /* a NOP that stalls */
    {"vote.*",                      ONE(INT, 1, 1, 3)},
    {"match.*",                     ONE(SHUFFLE, 1, 2, 1)},
    {"redux.*",                     ONE(SHUFFLE, 1, 2, 2)},
};
// clang-format on

uint8_t hd_recipe_for(const char *spelling, uint32_t machine)
{
    for (size_t i = 0; i < HD_COUNT(recipes); i++)
        if (machine >= recipes[i].since && !fnmatch(recipes[i].spellings, spelling, FNM_EXTMATCH))
            return (uint8_t)(i + 1);
    return 0;
}

const hd_recipe *hd_recipe_at(uint8_t number)
{
    return number ? &recipes[number - 1] : NULL;
}
