/* Extended-precision arithmetic (PTX ISA 9.7.2).
 *
 * As on hardware, a subtraction adds the complement, so that it leaves the flag set when it did
 * not borrow. That shows only where a chain mixes additions and subtractions. */
#include "isa/instructions/lanewise.h"

/* Operand 0 is the result. Each row's refine notes where the flag is among the others. */
enum { CARRY_IN = HD_MAX_CHOICES - 2, CARRY_OUT };

/* `first` + `second` + the flag, or + `unchained` for the first link of a chain. */
#define LINK(name, U, sources, first, second, unchained)                                       \
    HD_HANDLER(name)                                                                           \
    {                                                                                          \
        unsigned in = op->choice[CARRY_IN], out = op->choice[CARRY_OUT];                       \
        hd_row32 flag;                                                                         \
        U##_row result;                                                                        \
        hd_row_of_lanes(&flag, in ? hd_read_predicate(warp, op, in) : -(hd_lanes)(unchained)); \
        HD_EACH_LANE(lane) {                                                                   \
            sources;                                                                           \
            U x = (U)(first), partial = x + (U)(second);                                       \
            result.u[lane] = partial + (flag.u[lane] & 1);                                     \
            flag.s[lane] = -((partial < x) | (result.u[lane] < partial));                      \
        }                                                                                      \
        U##_write(warp, op, lanes, &result);                                                   \
        if (out)                                                                               \
            hd_write_predicate(warp, op, out, lanes, hd_lanes_of_row(&flag));                  \
    }

LINK(add_32, u32, HD_SOURCES2(u32, u32), a, b, 0)
LINK(add_64, u64, HD_SOURCES2(u64, u64), a, b, 0)
LINK(sub_32, u32, HD_SOURCES2(u32, u32), a, ~b, 1)
LINK(sub_64, u64, HD_SOURCES2(u64, u64), a, ~b, 1)
LINK(mad_lo_32, u32, HD_SOURCES3(u32, u32, u32), (a * b), c, 0)
LINK(mad_lo_64, u64, HD_SOURCES3(u64, u64, u64), (a * b), c, 0)
LINK(mad_hi_u32, u32, HD_SOURCES3(u32, u32, u32), ((u64)a * b) >> 32, c, 0)
LINK(mad_hi_s32, u32, HD_SOURCES3(s32, s32, u32), ((s64)a * b) >> 32, c, 0)
LINK(mad_hi_u64, u64, HD_SOURCES3(u64, u64, u64), ((u128)a * b) >> 64, c, 0)
LINK(mad_hi_s64, u64, HD_SOURCES3(s64, s64, u64), ((s128)a * b) >> 64, c, 0)

#define FLAG_AT(name, in, out)                 \
    static bool name(hd_decoding *decoding)    \
    {                                          \
        decoding->op->choice[CARRY_IN] = in;   \
        decoding->op->choice[CARRY_OUT] = out; \
        return true;                           \
    }

FLAG_AT(starts_2, 0, 3)
FLAG_AT(continues_2, 3, 4)
FLAG_AT(ends_2, 3, 0)
FLAG_AT(starts_3, 0, 4)
FLAG_AT(continues_3, 4, 5)
FLAG_AT(ends_3, 4, 0)

#define SOURCES_2 "=T T T"
#define SOURCES_3 "=T T T T"
/* The first, middle and last links of a chain, with n sources each. */
#define CHAIN(opcode, rest, n, ...)                                                       \
    HD_FORM(opcode ".cc" rest, SOURCES_##n " =carry", __VA_ARGS__, .refine = starts_##n), \
        HD_FORM(opcode "c.cc" rest, SOURCES_##n " carry =carry", __VA_ARGS__,             \
                .refine = continues_##n),                                                 \
        HD_FORM(opcode "c" rest, SOURCES_##n " carry", __VA_ARGS__, .refine = ends_##n)

// clang-format off
HD_FAMILY(carry,
    CHAIN("add", ".u32|s32",    2, add_32,     INT,     1,  1),
    CHAIN("add", ".u64|s64",    2, add_64,     INT,     2,  2),
    CHAIN("sub", ".u32|s32",    2, sub_32,     INT,     1,  1),
    CHAIN("sub", ".u64|s64",    2, sub_64,     INT,     2,  2),
    CHAIN("mad", ".lo.u32|s32", 3, mad_lo_32,  INT_MUL, 2,  2),
    CHAIN("mad", ".lo.u64|s64", 3, mad_lo_64,  INT_MUL, 5,  4),
    CHAIN("mad", ".hi.u32",     3, mad_hi_u32, INT_MUL, 2,  2),
    CHAIN("mad", ".hi.s32",     3, mad_hi_s32, INT_MUL, 2,  2),
    CHAIN("mad", ".hi.u64",     3, mad_hi_u64, INT_MUL, 9,  7),
    CHAIN("mad", ".hi.s64",     3, mad_hi_s64, INT_MUL, 16, 10));
// clang-format on
