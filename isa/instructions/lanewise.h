/* Handlers that apply one C expression to every lane:
 *
 *     HD_BINARY(mul_wide_s32, s64, s32, s32, (s64)a * b)
 *
 * names the handler, the kind of its result and the kind of each source. The expression sees the
 * sources as a, b, c and d, and the instruction as op. It must be defined for any bits. */
#pragma once

#include "isa/instruction.h"
#include "isa/instructions/floats.h"

/* `load` turns the row's element x into a value, and `store` a value x into an element. */
#define HD_KIND(kind, type, bits, member, load, store)                                         \
    typedef type kind;                                                                         \
    typedef hd_row##bits kind##_row;                                                           \
    HD_INLINE kind kind##_at(const kind##_row *row, unsigned lane)                             \
    {                                                                                          \
        kind x = row->member[lane];                                                            \
        return load;                                                                           \
    }                                                                                          \
    HD_INLINE void kind##_put(kind##_row *row, unsigned lane, kind x)                          \
    {                                                                                          \
        row->member[lane] = store;                                                             \
    }                                                                                          \
    HD_INLINE void kind##_write(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, \
                                const kind##_row *row)                                         \
    {                                                                                          \
        hd_write##bits(warp, op, 0, lanes, row);                                               \
    }

/* The low 32 - `spare` bits of `x`, extended. */
HD_INLINE int32_t hd_extend_signed(uint32_t x, unsigned spare)
{
    return (int32_t)(x << spare) >> spare;
}

HD_INLINE uint32_t hd_extend_unsigned(uint32_t x, unsigned spare)
{
    return x << spare >> spare;
}

/* The bits of `x` from `first` on, `width` of them, extended if `is_signed` is 1. */
HD_INLINE int32_t hd_field(uint32_t x, unsigned first, unsigned width, uint32_t is_signed)
{
    const uint32_t sign = is_signed << (width - 1);
    return (int32_t)((hd_extend_unsigned(x >> first, 32 - width) ^ sign) - sign);
}

/* 16-bit values are extended as they are read, so that they share the 32-bit expressions. */
HD_KIND(u16, uint32_t, 32, u, hd_extend_unsigned(x, 16), x)
HD_KIND(s16, int32_t, 32, s, hd_extend_signed((uint32_t)x, 16), x)
HD_KIND(u32, uint32_t, 32, u, x, x)
HD_KIND(s32, int32_t, 32, s, x, x)
HD_KIND(u64, uint64_t, 64, u, x, x)
HD_KIND(s64, int64_t, 64, s, x, x)
HD_KIND(f32, float, 32, f, x, hd_canonical(x))
HD_KIND(f64, double, 64, f, x, x)

__extension__ typedef unsigned __int128 u128;
__extension__ typedef __int128 s128;

#define HD_SOURCE(kind, index) kind##_at(hd_locate(warp, op->operands[index]), lane)

/* The body of a handler. Computing into a local row lets the result share a source's row. */
#define HD_COMPUTE(D, sources, expression)           \
    {                                                \
        D##_row result;                              \
        HD_EACH_LANE(lane) {                         \
            sources;                                 \
            D##_put(&result, lane, (D)(expression)); \
        }                                            \
        D##_write(warp, op, lanes, &result);         \
    }

#define HD_SOURCES1(A) A a = HD_SOURCE(A, 1)
#define HD_SOURCES2(A, B) \
    HD_SOURCES1(A);       \
    B b = HD_SOURCE(B, 2)
#define HD_SOURCES3(A, B, C) \
    HD_SOURCES2(A, B);       \
    C c = HD_SOURCE(C, 3)
#define HD_SOURCES4(A, B, C, E) \
    HD_SOURCES3(A, B, C);       \
    E d = HD_SOURCE(E, 4)

#define HD_UNARY(name, D, A, expression) HD_HANDLER(name) HD_COMPUTE(D, HD_SOURCES1(A), expression)
#define HD_BINARY(name, D, A, B, expression) \
    HD_HANDLER(name) HD_COMPUTE(D, HD_SOURCES2(A, B), expression)
#define HD_TERNARY(name, D, A, B, C, expression) \
    HD_HANDLER(name) HD_COMPUTE(D, HD_SOURCES3(A, B, C), expression)
#define HD_QUATERNARY(name, D, A, B, C, E, expression) \
    HD_HANDLER(name) HD_COMPUTE(D, HD_SOURCES4(A, B, C, E), expression)

/* For handlers that serve rows of both widths, one lane at a time. */
HD_INLINE uint64_t hd_lane_bits(const void *row, bool wide, unsigned lane)
{
    return wide ? u64_at(row, lane) : u32_at(row, lane);
}

HD_INLINE void hd_write_either(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                               bool wide, const hd_row64 *value)
{
    if (wide)
        hd_write64(warp, op, 0, lanes, value);
    else
        HD_COMPUTE(u32, u64 a = value->u[lane], a)
}

HD_INLINE void hd_set_cost(hd_decoding *decoding, hd_cost cost, unsigned count, unsigned chain)
{
    decoding->op->base.cost = (uint8_t)cost;
    decoding->op->base.count = (uint8_t)count;
    decoding->op->base.chain = (uint8_t)chain;
}

HD_INLINE bool hd_is_constant(const hd_decoding *decoding, unsigned operand)
{
    return decoding->constants >> operand & 1;
}

#define HD_LESSER(a, b) ((a) < (b) ? (a) : (b))
#define HD_GREATER(a, b) ((a) > (b) ? (a) : (b))

/* The first four choices of min and max, in any float format. The last two go together. */
#define HD_EXTREME_MODIFIERS "ftz?.NaN?.xorsign?.abs?"

static inline bool hd_xorsign_has_abs(hd_decoding *decoding)
{
    return decoding->op->choice[2] == decoding->op->choice[3];
}
