/* selp and slct (PTX ISA 9.7.6). */
#include "isa/instructions/lanewise.h"

/* Operand 1 in the `chosen` lanes, and operand 2 in the others. */
#define SELECT(N)                                                                                  \
    HD_INLINE void select##N(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,        \
                             hd_lanes chosen)                                                      \
    {                                                                                              \
        const hd_row##N *a = hd_read##N(warp, op, 1), *b = hd_read##N(warp, op, 2);                \
        hd_row##N d;                                                                               \
        _Pragma("GCC unroll 16") for (unsigned i = 0; i < HD_COUNT(d.vectors); i++) d.vectors[i] = \
            hd_choose(chosen, i, (N) / 64, a->vectors[i], b->vectors[i]);                          \
        hd_write##N(warp, op, 0, lanes, &d);                                                       \
    }                                                                                              \
    HD_HANDLER(selp_##N)                                                                           \
    {                                                                                              \
        select##N(warp, op, lanes, hd_read_predicate(warp, op, 3));                                \
    }                                                                                              \
    HD_HANDLER(slct_##N)                                                                           \
    {                                                                                              \
        select##N(warp, op, lanes, not_negative(op, hd_read32(warp, op, 3)));                      \
    }

/* The first choice is .ftz. */
static hd_lanes not_negative(const hd_instruction *op, const hd_row32 *c)
{
    if (op->types[1] == HD_S32)
        return ~hd_lanes_of_row(c);
    hd_row32 holds;
    HD_EACH_LANE(i)
        holds.s[i] = -(hd_flush(c->f[i], op->choice[0]) >= 0);
    return hd_lanes_of_row(&holds);
}

SELECT(32)
SELECT(64)

#define NARROW "b16|b32|u16|u32|s16|s32|f32"
#define WIDE "b64|u64|s64|f64"

static bool ftz_is_for_f32(hd_decoding *decoding)
{
    return !decoding->op->choice[0] || decoding->op->types[1] == HD_F32;
}

// clang-format off
HD_FAMILY(select,
    HD_FORM("selp." NARROW,                 "=T T T !pred", selp_32, INT, 1, 1),
    HD_FORM("selp." WIDE,                   "=T T T !pred", selp_64, INT, 2, 1),
    HD_FORM("slct.ftz?." WIDE ".s32|f32",   "=T T T U", slct_64, INT, 3, 2, .refine = ftz_is_for_f32),
    HD_FORM("slct.ftz?." NARROW ".s32|f32", "=T T T U", slct_32, INT, 2, 2, .refine = ftz_is_for_f32));
// clang-format on
