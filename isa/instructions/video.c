/* The video instructions (PTX ISA 9.7.18): arithmetic on parts of registers, with saturation and a
 * second operation. Since Volta ptxas expands them, so their costs are estimates. */
#include "isa/video.h"
#include "isa/instructions/lanewise.h"

enum { D, A, B, C }; /* operands; the detail has an hd_video_parts for each */
/* Choices. Those of the first three operands are 1 for .s32. */
enum { OPERATION, D_SIGNED, A_SIGNED, B_SIGNED, SATURATES, SECOND, WRAPS };
enum { PLUS_ONE = OPERATION, SCALE = SECOND }; /* of vmad */
enum { ADD, SUBTRACT, DIFFERENCE, LEAST, GREATEST, AVERAGE, LEFT, RIGHT, EQ, NE, LT, LE, GT, GE };
enum { NOTHING, THEN_ADD, THEN_MIN, THEN_MAX };

typedef struct {
    const uint8_t *choice;
    const hd_video_parts *parts;
    uint32_t a, b, c;
} inputs;

static int64_t part_of(uint64_t word, unsigned bits, unsigned index, bool is_signed)
{
    const uint64_t sign = is_signed ? hd_bit(bits - 1) : 0;
    return (int64_t)(((word >> index * bits & hd_low_bits(bits)) ^ sign) - sign);
}

static int64_t clamped(int64_t x, unsigned bits, bool is_signed)
{
    const int64_t most = (int64_t)hd_low_bits(bits - is_signed), least = is_signed ? ~most : 0;
    return HD_GREATER(least, HD_LESSER(x, most));
}

static uint32_t merged(uint32_t word, int64_t part, unsigned bits, unsigned index)
{
    const uint32_t mask = (uint32_t)hd_low_bits(bits) << index * bits;
    return (word & ~mask) | ((uint32_t)part << index * bits & mask);
}

static int64_t shifted(const uint8_t *choice, int64_t a, int64_t b)
{
    const int64_t amount = choice[WRAPS] ? b & 31 : HD_LESSER(b, 32);
    if (choice[OPERATION] == RIGHT)
        return a >> amount;
    return part_of((uint64_t)a << amount, 34, 0, true); /* the width of the intermediate result */
}

static int64_t operate(const uint8_t *choice, int64_t a, int64_t b)
{
    if (choice[OPERATION] == LEFT || choice[OPERATION] == RIGHT)
        return shifted(choice, a, b);
    const int64_t results[] = {
        [ADD] = a + b,
        [SUBTRACT] = a - b,
        [DIFFERENCE] = a > b ? a - b : b - a,
        [LEAST] = HD_LESSER(a, b),
        [GREATEST] = HD_GREATER(a, b),
        [AVERAGE] = (a + b + (a + b >= 0)) >> 1,
        [EQ] = a == b,
        [NE] = a != b,
        [LT] = (a < b),
        [LE] = a <= b,
        [GT] = (a > b),
        [GE] = a >= b,
    };
    return results[choice[OPERATION]];
}

static int64_t scalar_source(inputs in, unsigned operand)
{
    return part_of(operand == A ? in.a : in.b, in.parts[operand].bits, in.parts[operand].index[0],
                   in.choice[D_SIGNED + operand]);
}

static uint32_t scalar_result(inputs in)
{
    const bool is_signed = in.choice[D_SIGNED];
    const int64_t c = part_of(in.c, 32, 0, is_signed);
    int64_t x = operate(in.choice, scalar_source(in, A), scalar_source(in, B));
    if (in.choice[SATURATES])
        x = clamped(x, in.parts[D].bits, is_signed);
    const int64_t seconds[] = {[NOTHING] = x,
                               [THEN_ADD] = x + c,
                               [THEN_MIN] = HD_LESSER(x, c),
                               [THEN_MAX] = HD_GREATER(x, c)};
    return merged(in.c, seconds[in.choice[SECOND]], in.parts[D].bits, in.parts[D].index[0]);
}

static uint32_t product_result(inputs in)
{
    static const unsigned shifts[] = {0, 7, 15};
    const bool negates = in.parts[A].is_negated != in.parts[B].is_negated;
    const bool is_signed =
        in.choice[A_SIGNED] || in.choice[B_SIGNED] || negates || in.parts[C].is_negated;
    const s128 product = (s128)scalar_source(in, A) * scalar_source(in, B);
    const int64_t c = part_of(in.parts[C].is_negated ? ~in.c : in.c, 32, 0, is_signed);
    const s128 sum =
        (negates ? -product : product) + c + (in.choice[PLUS_ONE] | in.parts[C].is_negated);
    const s128 scaled = sum >> shifts[in.choice[SCALE]];
    if (!in.choice[SATURATES])
        return (uint32_t)scaled;
    return (uint32_t)clamped((int64_t)HD_GREATER(INT64_MIN, HD_LESSER(scaled, INT64_MAX)), 32,
                             is_signed);
}

static uint32_t packed_result(inputs in)
{
    const uint64_t both = (uint64_t)in.b << 32 | in.a;
    const unsigned bits = in.parts[D].bits;
    uint32_t d = in.c;
    for (unsigned k = 0; k < in.parts[D].count; k++) {
        const unsigned at = in.parts[D].index[k];
        int64_t x =
            operate(in.choice, part_of(both, bits, in.parts[A].index[at], in.choice[A_SIGNED]),
                    part_of(both, bits, in.parts[B].index[at], in.choice[B_SIGNED]));
        if (in.choice[SATURATES])
            x = clamped(x, bits, in.choice[D_SIGNED]);
        d = in.choice[SECOND] ? d + (uint32_t)x : merged(d, x, bits, at);
    }
    return d;
}

#define VIDEO(name) \
    HD_TERNARY(name, u32, u32, u32, u32, name##_result((inputs){op->choice, op->detail, a, b, c}))
VIDEO(scalar)
VIDEO(product)
VIDEO(packed)

static bool refine_shift(hd_decoding *decoding)
{
    decoding->op->choice[OPERATION] += LEFT;
    return !decoding->op->choice[B_SIGNED];
}

/* A comparison names no type for d, and cannot saturate. */
static bool refine_comparison(hd_decoding *decoding)
{
    uint8_t *choice = decoding->op->choice;
    const uint8_t usual[] = {[OPERATION] = (uint8_t)(EQ + choice[0]),
                             [A_SIGNED] = choice[1],
                             [B_SIGNED] = choice[2],
                             [SECOND] = choice[3]};
    memcpy(choice, usual, sizeof usual);
    return true;
}

#define SOURCES ".u32|s32.u32|s32"
#define TYPES ".u32|s32" SOURCES ".sat?"
#define COMPARED ".eq|ne|lt|le|gt|ge" SOURCES
#define THEN ".add|min|max?"

HD_FAMILY(
    video, HD_FORM("vadd|vsub|vabsdiff|vmin|vmax" TYPES THEN, NULL, scalar, INT, 4, 3),
    HD_FORM("vshl|vshr" TYPES THEN ".clamp|wrap", NULL, scalar, INT, 4, 3, .refine = refine_shift),
    HD_FORM("vset" COMPARED THEN, NULL, scalar, INT, 4, 3, .refine = refine_comparison),
    HD_FORM("vmad.po?" TYPES ".shr7|shr15?", NULL, product, INT_MUL, 4, 3),
    HD_FORM("vadd2|vsub2|vabsdiff2|vmin2|vmax2|vavrg2" TYPES ".add?", NULL, packed, INT, 8, 3),
    HD_FORM("vadd4|vsub4|vabsdiff4|vmin4|vmax4|vavrg4" TYPES ".add?", NULL, packed, INT, 16, 4),
    HD_FORM("vset2" COMPARED ".add?", NULL, packed, INT, 8, 3, .refine = refine_comparison),
    HD_FORM("vset4" COMPARED ".add?", NULL, packed, INT, 16, 4, .refine = refine_comparison));
