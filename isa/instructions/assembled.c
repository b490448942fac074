/* Operations that ptxas adds, and that no PTX instruction stands for. */
#include "isa/run/paths.h"

/* Only takes time. The work is done by an expansion's last part, or a fused operation's parts. */
HD_HANDLER(idle)
{
    (void)warp, (void)op, (void)lanes;
}

/* Guarded instructions take their issue slots even if no lane runs them. The <skip> after this has
 * those slots, and the pipeline sees it only if all lanes skip. */
HD_STEP(test_skip)
{
    if (lanes && lanes != warp->base.active)
        return hd_branch(warp, op + 1, lanes, step) & ~(uint32_t)HD_JUMPED;
    return hd_advance(warp, op + (lanes ? 1 : 2), 0, step);
}

/* Goes past the next operation, which has the cost of a slow path, unless operand 1 or 2 is zero,
 * subnormal, infinite or NaN in some lane. */
#define CHECK(N, fraction_bits, greatest)                                                    \
    HD_STEP(check_##N)                                                                       \
    {                                                                                        \
        const hd_row##N *a = hd_read##N(warp, op, 1), *b = hd_read##N(warp, op, 2);          \
        hd_row32 unusual;                                                                    \
        HD_EACH_LANE(i) {                                                                    \
            const uint32_t x = (uint32_t)(a->u[i] >> (fraction_bits)),                       \
                           y = (uint32_t)(b->u[i] >> (fraction_bits));                       \
            unusual.s[i] = -((((x + 1) & (greatest)) <= 1) | (((y + 1) & (greatest)) <= 1)); \
        }                                                                                    \
        return hd_advance(warp, op + (hd_lanes_of_row(&unusual) & lanes ? 1 : 2), 0, step);  \
    }

CHECK(32, 23, 0xff)
CHECK(64, 52, 0x7ff)

HD_STEP(slow_path)
{
    return hd_advance(warp, op + 1, 0, step);
}

/* Whether a loop's test lets all active lanes go on, after each number of steps from choice 2 to
 * less than `times`. The operands are the result, the counter, its step, its bound, and `times`.
 * Choice 0 has a bit for each of <, = and > that passes, and choice 1 says if those have a sign. */
#define LOOK_AHEAD(N)                                                                         \
    HD_HANDLER(look_ahead_##N)                                                                \
    {                                                                                         \
        const hd_row##N *counter = hd_read##N(warp, op, 1), *bound = hd_read##N(warp, op, 3); \
        const uint##N##_t stride = hd_read##N(warp, op, 2)->u[0],                             \
                          sign = (uint##N##_t)op->choice[1] << ((N)-1);                       \
        const uint32_t times = hd_read32(warp, op, 4)->u[0], ends = ~(uint32_t)op->choice[0]; \
        hd_row32 ended = {0};                                                                 \
        for (uint32_t k = op->choice[2]; k < times; k++) {                                    \
            HD_EACH_LANE(i) {                                                                 \
                uint##N##_t a = (counter->u[i] + k * stride) ^ sign, b = bound->u[i] ^ sign;  \
                ended.u[i] |= a < b ? ends << 31 : a == b ? ends << 30 : ends << 29;          \
            }                                                                                 \
        }                                                                                     \
        hd_write_predicate(warp, op, 0, lanes,                                                \
                           hd_lanes_of_row(&ended) & lanes ? 0 : HD_ALL_LANES);               \
    }

LOOK_AHEAD(32)
LOOK_AHEAD(64)

/* ---- Around atomics. Choice 0 says whether the values have 64 bits, and choice 1 whether the
 * address has. ---- */

enum { ADDRESS = 2 }; /* an operand */

static uint64_t lane_of(const hd_warp_state *warp, const hd_instruction *op, unsigned operand,
                        bool is_wide, uint64_t lane)
{
    return is_wide ? hd_read64(warp, op, operand)->u[lane] : hd_read32(warp, op, operand)->u[lane];
}

static void write_lanes(hd_warp_state *warp, const hd_instruction *op, unsigned operand,
                        hd_lanes lanes, const hd_row64 *values)
{
    hd_row32 low;
    HD_EACH_LANE(i)
        low.u[i] = (uint32_t)values->u[i];
    if (op->choice[0])
        hd_write64(warp, op, operand, lanes, values);
    else
        hd_write32(warp, op, operand, lanes, &low);
}

static uint64_t combined(const hd_instruction *op, uint64_t a, uint64_t b)
{
    const hd_atomic atomic = op->choice[HD_ACCESS_ATOMIC];
    uint64_t old;
    if ((atomic & HD_ATOMIC_OPERATION) == HD_ATOMIC_ADD)
        return a + b;
    hd_atomic_apply(atomic, op->choice[0] ? 8 : 4, (uint8_t *)&a, (uint8_t *)&b, (uint8_t *)&old);
    return a;
}

/* Those of `lanes` that have the address of the first. */
static hd_lanes with_first_address(const hd_warp_state *warp, const hd_instruction *op,
                                   hd_lanes lanes)
{
    const uint64_t address = lane_of(warp, op, ADDRESS, op->choice[1], hd_lowest_bit(lanes));
    hd_row32 same;
    if (op->choice[1])
        HD_EACH_LANE(i)
            same.s[i] = -(hd_read64(warp, op, ADDRESS)->u[i] == address);
    else
        HD_EACH_LANE(i)
            same.s[i] = -(hd_read32(warp, op, ADDRESS)->u[i] == (uint32_t)address);
    return hd_lanes_of_row(&same) & lanes;
}

/* The first lane leads those that have its address. Any others go by themselves, or with choice 2
 * find leaders in the same way. A leader's share is what its lanes bring together; a follower's is
 * what the lanes before it brought. */
HD_STEP(gather)
{
    enum { LEADS, SHARE, VALUE = ADDRESS + 1 };
    hd_lanes leaders = lanes;
    hd_row64 shares;
    HD_EACH_LANE(i)
        shares.u[i] = lane_of(warp, op, VALUE, op->choice[0], i);
    for (hd_lanes left = lanes; left;) {
        const hd_lanes group = with_first_address(warp, op, left), followers = group & (group - 1);
        uint64_t *total = &shares.u[hd_lowest_bit(group)];
        HD_EACH_BIT(i, followers) {
            const uint64_t value = shares.u[i];
            shares.u[i] = *total;
            *total = combined(op, *total, value);
        }
        leaders &= ~followers;
        left = op->choice[2] ? left & ~group : 0;
    }
    hd_write_predicate(warp, op, LEADS, warp->base.active, leaders);
    write_lanes(warp, op, SHARE, lanes, &shares);
    return hd_advance(warp, op + 1, 0, step);
}

/* The time of a loop of compare-and-swap. In each round one lane at each address succeeds, and
 * this runs again for the others. Operands 0 and 1 are the lanes that still try. */
HD_STEP(swap_round)
{
    hd_lanes trying = hd_read_predicate(warp, op, 1) & lanes;
    for (hd_lanes left = trying; left; left &= ~with_first_address(warp, op, left))
        trying &= ~(left & -left);
    hd_write_predicate(warp, op, 0, lanes, trying);
    return hd_advance(warp, trying ? op : op + 1, 0, step);
}

/* Gives each lane what it would have found, from what the leaders did. */
HD_HANDLER(scatter)
{
    enum { RESULT, FOUND, LEADS, SHARE };
    const hd_lanes leaders = hd_read_predicate(warp, op, LEADS);
    hd_row64 results = {0};
    HD_EACH_BIT(i, lanes)
        results.u[i] = leaders >> i & 1 ? lane_of(warp, op, FOUND, op->choice[0], i)
                                        : combined(op, results.u[hd_lowest_bit(lanes)],
                                                   lane_of(warp, op, SHARE, op->choice[0], i));
    write_lanes(warp, op, RESULT, lanes, &results);
}

HD_FAMILY(assembled, HD_FORM("<idle>", NULL, idle, INT, 1, 1),
          HD_FORM("<fused>", NULL, idle, INT, 1, 1),
          HD_FORM("<ahead>.b32", NULL, look_ahead_32, INT, 1, 1),
          HD_FORM("<ahead>.b64", NULL, look_ahead_64, INT, 2, 2),
          HD_FORM("<test>", NULL, test_skip, SPECIAL, 1, 1),
          HD_FORM("<check>.f32", NULL, check_32, SFU, 1, 1),
          HD_FORM("<check>.f64", NULL, check_64, SFU, 1, 1),
          HD_FORM("<slow>", NULL, slow_path, INT, 1, 1),
          HD_FORM("<gather>", NULL, gather, INT, 1, 1),
          HD_FORM("<swap>", NULL, swap_round, SHUFFLE, 1, 1),
          HD_FORM("<scatter>", NULL, scatter, SHUFFLE, 1, 1));
