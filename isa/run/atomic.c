/* What atom and red do to one lane's bytes, in shared memory and at L2 alike. */
#include "isa/atomic.h"

#include "isa/instructions/halves.h"
#include "isa/run/program.h"

#include <math.h>

HD_INLINE uint64_t apply_to_integers(hd_atomic atomic, unsigned size, uint64_t old,
                                     const uint8_t *operand)
{
    uint64_t b = 0, c = 0;
    uint64_t sign = (atomic & HD_ATOMIC_FORMAT) == HD_ATOMIC_SIGNED ? hd_bit(8 * size - 1) : 0;
    memcpy(&b, operand, size);
    switch (atomic & HD_ATOMIC_OPERATION) {
    case HD_ATOMIC_ADD:
        return old + b;
    case HD_ATOMIC_MIN:
        return hd_min(old ^ sign, b ^ sign) ^ sign;
    case HD_ATOMIC_MAX:
        return hd_max(old ^ sign, b ^ sign) ^ sign;
    case HD_ATOMIC_INC:
        return old >= b ? 0 : old + 1;
    case HD_ATOMIC_DEC:
        return !old || old > b ? b : old - 1;
    case HD_ATOMIC_AND:
        return old & b;
    case HD_ATOMIC_OR:
        return old | b;
    case HD_ATOMIC_XOR:
        return old ^ b;
    case HD_ATOMIC_EXCH:
        return b;
    default:
        memcpy(&c, operand + size, size);
        return old == b ? c : old;
    }
}

static float flushed(hd_atomic atomic, float x)
{
    return atomic & HD_ATOMIC_IN_SHARED || fpclassify(x) != FP_SUBNORMAL ? x : copysignf(0, x);
}

static void add_f32(hd_atomic atomic, uint8_t *memory, const uint8_t *operand)
{
    static const uint32_t canonical_nan = 0x7fffffff;
    float a = 0, b = 0;
    memcpy(&a, memory, sizeof a);
    memcpy(&b, operand, sizeof b);
    a = flushed(atomic, flushed(atomic, a) + flushed(atomic, b));
    memcpy(memory, isnan(a) ? (const void *)&canonical_nan : &a, sizeof a);
}

/* Of two NaNs, L2 keeps the operand's as it is, and shared memory its own, made quiet. */
static void add_f64(hd_atomic atomic, uint8_t *memory, const uint8_t *operand)
{
    static const uint64_t default_nan = 0xfff8000000000000, quiet = 0x0008000000000000;
    bool in_shared = atomic & HD_ATOMIC_IN_SHARED;
    union {
        double value;
        uint64_t bits;
    } a, b, sum;
    memcpy(&a, in_shared ? memory : operand, sizeof a);
    memcpy(&b, in_shared ? operand : memory, sizeof b);
    sum.value = a.value + b.value;
    if (isnan(sum.value)) {
        sum.bits = isnan(a.value) ? a.bits : isnan(b.value) ? b.bits : default_nan;
        sum.bits |= in_shared ? quiet : 0;
    }
    memcpy(memory, &sum, sizeof sum);
}

/* An f32 has over twice the digits of either format, so rounding twice does no harm. */
static void apply_to_halves(hd_atomic atomic, uint8_t *memory, const uint8_t *operand)
{
    uint16_t halves[2];
    memcpy(&halves[0], memory, sizeof *halves);
    memcpy(&halves[1], operand, sizeof *halves);
    bool is_f16 = (atomic & HD_ATOMIC_FORMAT) == HD_ATOMIC_F16;
    float a = is_f16 ? hd_from_f16(halves[0]) : hd_from_bf16(halves[0]);
    float b = is_f16 ? hd_from_f16(halves[1]) : hd_from_bf16(halves[1]);
    float result = a + b;
    if ((atomic & HD_ATOMIC_OPERATION) != HD_ATOMIC_ADD) {
        bool a_is_less = a == b ? signbit(a) != 0 : a < b;
        bool wants_less = (atomic & HD_ATOMIC_OPERATION) == HD_ATOMIC_MIN;
        result = isnan(b) || (!isnan(a) && a_is_less == wants_less) ? a : b;
    }
    halves[0] = (uint16_t)(is_f16 ? hd_to_f16(result) : hd_to_bf16(result));
    memcpy(memory, halves, sizeof *halves);
}

static void exchange_wide(hd_atomic atomic, uint8_t *memory, const uint8_t *operand)
{
    if ((atomic & HD_ATOMIC_OPERATION) == HD_ATOMIC_EXCH)
        memcpy(memory, operand, HD_MAX_LANE_BYTES);
    else if (!memcmp(memory, operand, HD_MAX_LANE_BYTES))
        memcpy(memory, operand + HD_MAX_LANE_BYTES, HD_MAX_LANE_BYTES);
}

HD_INLINE void apply(hd_atomic atomic, unsigned size, uint8_t *memory, const uint8_t *operand,
                     uint8_t *old)
{
    uint8_t before[HD_MAX_LANE_BYTES] = {0}; /* `old` may be where `operand` is */
    uint64_t value = 0;
    memcpy(before, memory, size);
    switch (atomic & HD_ATOMIC_FORMAT) {
    case HD_ATOMIC_F16:
    case HD_ATOMIC_BF16:
        for (unsigned i = 0; i < size; i += sizeof(uint16_t))
            apply_to_halves(atomic, memory + i, operand + i);
        break;
    case HD_ATOMIC_F32:
        for (unsigned i = 0; i < size; i += sizeof(float))
            add_f32(atomic, memory + i, operand + i);
        break;
    case HD_ATOMIC_F64:
        add_f64(atomic, memory, operand);
        break;
    default:
        if (size > sizeof value) {
            exchange_wide(atomic, memory, operand);
            break;
        }
        memcpy(&value, before, size);
        value = apply_to_integers(atomic, size, value, operand);
        memcpy(memory, &value, size);
    }
    memcpy(old, before, size);
}

/* With a constant size, the copies are single moves. */
void hd_atomic_apply(hd_atomic atomic, unsigned size, uint8_t *memory, const uint8_t *operand,
                     uint8_t *old)
{
    if (size == sizeof(uint32_t))
        apply(atomic, sizeof(uint32_t), memory, operand, old);
    else if (size == sizeof(uint64_t))
        apply(atomic, sizeof(uint64_t), memory, operand, old);
    else
        apply(atomic, size, memory, operand, old);
}

hd_atomic_numbers hd_atomic_numbers_of(hd_atomic atomic)
{
    unsigned format = atomic & HD_ATOMIC_FORMAT;
    return format <= HD_ATOMIC_SIGNED ? HD_ON_INTEGERS
           : format == HD_ATOMIC_F64  ? HD_ON_DOUBLES
                                      : HD_ON_FLOATS;
}
