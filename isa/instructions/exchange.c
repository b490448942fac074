/* Instructions in which the lanes of a warp meet: shfl, vote, match, redux and bar.warp.sync. */
#include "isa/run/paths.h"

#define PERFORM(name)                                                                       \
    static uint32_t name(hd_warp_state *warp HD_UNUSED, const hd_instruction *op HD_UNUSED, \
                         hd_lanes lanes HD_UNUSED, const hd_meeting *meeting HD_UNUSED,     \
                         hd_step *step HD_UNUSED)

HD_INLINE hd_lanes members_of(const hd_meeting *meeting, uint64_t lane)
{
    return meeting->masks ? meeting->masks->u[lane] & meeting->present : meeting->present;
}

/* With `is_synchronising`, lanes wait for the members that are on other paths. */
HD_INLINE uint32_t meet(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                        hd_step *step, const hd_collective *collective, bool is_synchronising)
{
    hd_meeting meeting = {lanes, is_synchronising ? hd_read32(warp, op, collective->mask) : NULL,
                          NULL};
    if (is_synchronising && HD_UNLIKELY(lanes != warp->base.live)) {
        hd_lanes members = 0;
        HD_EACH_BIT(i, lanes)
            members |= meeting.masks->u[i];
        if (members & warp->base.live & ~lanes)
            return hd_park(warp, op, lanes, HD_AT_MEETING, step);
    }
    hd_lanes votes = 0;
    if (collective->file == HD_PREDICATES) {
        votes = hd_read_predicate(warp, op, collective->value);
        meeting.values = &votes;
    } else if (collective->file != HD_FILES) {
        meeting.values = hd_locate(warp, op->operands[collective->value]);
    }
    return hd_advance(warp, op + 1, collective->perform(warp, op, lanes, &meeting, step), step);
}

/* Defines the handler `name`, and `name`_refine, which tells meeting.c how to perform it. */
#define COLLECTIVE(name, ...)                                         \
    static const hd_collective name##_collective = {__VA_ARGS__};     \
    HD_CONTROL_HANDLER(name)                                          \
    {                                                                 \
        return meet(warp, op, lanes, step, &name##_collective, true); \
    }                                                                 \
    static bool name##_refine(hd_decoding *decoding)                  \
    {                                                                 \
        decoding->op->detail = &name##_collective;                    \
        return true;                                                  \
    }

/* The form without .sync, in which only the lanes that are here take part. */
#define LEGACY(name)                                                   \
    HD_CONTROL_HANDLER(name##_legacy)                                  \
    {                                                                  \
        return meet(warp, op, lanes, step, &name##_collective, false); \
    }

/* ---- shfl ---- */

enum { UP, DOWN, BUTTERFLY, INDEX };

/* Gives the lanes whose source is in range; the others read themselves. */
HD_INLINE hd_lanes find_sources(const hd_row32 *b, const hd_row32 *c, unsigned mode,
                                hd_row32 *sources)
{
    hd_row32 in_range;
    HD_EACH_LANE(i) {
        int32_t lane = (int32_t)i, offset = b->s[i] & 31, segment = c->s[i] >> 8 & 31;
        int32_t bound = (lane & segment) | (c->s[i] & 31 & ~segment);
        int32_t source = mode == UP          ? lane - offset
                         : mode == DOWN      ? lane + offset
                         : mode == BUTTERFLY ? lane ^ offset
                                             : (lane & segment) | (offset & ~segment);
        in_range.s[i] = -(mode == UP ? source >= bound : source <= bound);
        sources->s[i] = lane ^ ((lane ^ source) & in_range.s[i]);
    }
    return hd_lanes_of_row(&in_range);
}

/* Lane i gets lane sources[i] of `a`. */
HD_INLINE void permute(hd_row32 *d, const hd_row32 *a, const hd_row32 *sources)
{
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++) {
#if defined(__AVX512F__)
        d->vectors[i] = (hd_vector)_mm512_permutex2var_epi32(
            (__m512i)a->vectors[0], (__m512i)sources->vectors[i], (__m512i)a->vectors[1]);
#elif defined(__AVX2__)
        const hd_vector source = sources->vectors[i];
        __m256 from[HD_ROW_VECTORS];
        for (unsigned k = 0; k < HD_ROW_VECTORS; k++)
            from[k] = _mm256_permutevar8x32_ps((__m256)a->vectors[k], (__m256i)source);
        const __m256 is_odd = (__m256)(source << 28), is_upper = (__m256)(source << 27);
        d->vectors[i] =
            (hd_vector)_mm256_blendv_ps(_mm256_blendv_ps(from[0], from[1], is_odd),
                                        _mm256_blendv_ps(from[2], from[3], is_odd), is_upper);
#else
        for (unsigned k = i * HD_VECTOR_WORDS; k < (i + 1) * HD_VECTOR_WORDS; k++)
            d->u[k] = a->u[sources->u[k]];
#endif
    }
}

PERFORM(perform_shuffle)
{
    const hd_row32 *a = meeting->values, *b = hd_read32(warp, op, 3), *c = hd_read32(warp, op, 4);
    unsigned mode = op->choice[0];
    hd_row32 sources, d;
    hd_lanes in_range = mode == UP          ? find_sources(b, c, UP, &sources)
                        : mode == DOWN      ? find_sources(b, c, DOWN, &sources)
                        : mode == BUTTERFLY ? find_sources(b, c, BUTTERFLY, &sources)
                                            : find_sources(b, c, INDEX, &sources);
    permute(&d, a, &sources);
    uint32_t events = 0;
    HD_EACH_BIT(i, meeting->present == HD_ALL_LANES ? 0 : lanes) {
        if (meeting->present >> sources.u[i] & 1)
            continue;
        d.u[i] = 0;
        events |= hd_warn(warp, op, i, step, HD_ERROR_ILLEGAL_INSTRUCTION,
                          "shfl reads lane %u, which is inactive, and gets 0; on hardware the "
                          "value is undefined, so make sure that it is not used",
                          sources.u[i]);
    }
    hd_write32(warp, op, 0, lanes, &d);
    hd_write_predicate(warp, op, 1, lanes, in_range);
    return events;
}

/* ---- vote ---- */

enum { ALL, ANY, UNIFORM };

PERFORM(perform_ballot)
{
    hd_lanes votes = *(const hd_lanes *)meeting->values;
    hd_row32 d;
    HD_EACH_LANE(i)
        d.u[i] = votes & members_of(meeting, i);
    hd_write32(warp, op, 0, lanes, &d);
    return 0;
}

PERFORM(perform_vote)
{
    hd_lanes votes = *(const hd_lanes *)meeting->values;
    hd_row32 ayes, noes;
    HD_EACH_LANE(i) {
        ayes.s[i] = -((votes & members_of(meeting, i)) != 0);
        noes.s[i] = -((~votes & members_of(meeting, i)) != 0);
    }
    hd_lanes any = hd_lanes_of_row(&ayes), all = ~hd_lanes_of_row(&noes);
    hd_write_predicate(warp, op, 0, lanes,
                       op->choice[0] == ALL   ? all
                       : op->choice[0] == ANY ? any
                                              : all | ~any);
    return 0;
}

/* ---- match, redux and the rest ---- */

static hd_lanes lanes_like(const hd_instruction *op, const void *values, unsigned lane)
{
    const hd_row32 *narrow = values;
    const hd_row64 *wide = values;
    if (op->types[0] != HD_B64)
        return hd_lanes_with(narrow, narrow->u[lane]);
    hd_row32 same;
    HD_EACH_LANE(i)
        same.s[i] = wide->u[i] == wide->u[lane] ? -1 : 0;
    return hd_lanes_of_row(&same);
}

PERFORM(perform_match)
{
    hd_row32 d = {0};
    hd_lanes unanimous = 0;
    for (hd_lanes left = lanes, same = 0; left; left &= ~same) {
        same = lanes_like(op, meeting->values, hd_lowest_bit(left));
        HD_EACH_BIT(i, left & same) {
            const hd_lanes members = members_of(meeting, i);
            unanimous |= (hd_lanes) !(members & ~same) << i;
            d.u[i] = op->choice[0] == ALL && members & ~same ? 0 : members & same;
        }
    }
    hd_write32(warp, op, 0, lanes, &d);
    hd_write_predicate(warp, op, 1, lanes, unanimous);
    return 0;
}

enum { ADD, MIN, MAX, AND, OR, XOR };

static uint32_t reduce(const hd_instruction *op, const hd_row32 *a, hd_lanes members)
{
    const uint32_t sign = op->types[0] == HD_S32 ? 1U << 31 : 0;
    uint32_t sum = 0, least = UINT32_MAX, most = 0, all = UINT32_MAX, any = 0, odd = 0;
    hd_row32 is_member;
    hd_row_of_lanes(&is_member, members);
    HD_EACH_LANE(i) {
        const uint32_t x = a->u[i], mask = is_member.u[i];
        const uint32_t low = (x ^ sign) | ~mask, high = (x ^ sign) & mask;
        sum += x & mask;
        least = low < least ? low : least;
        most = high > most ? high : most;
        all &= x | ~mask;
        any |= x & mask;
        odd ^= x & mask;
    }
    const uint32_t results[] = {[ADD] = sum, [MIN] = least ^ sign, [MAX] = most ^ sign,
                                [AND] = all, [OR] = any,           [XOR] = odd};
    return results[op->choice[0]];
}

PERFORM(perform_redux)
{
    const hd_row32 values = *(const hd_row32 *)meeting->values;
    for (hd_lanes group = 0; lanes; lanes &= ~group) {
        const unsigned first = hd_lowest_bit(lanes);
        group = lanes & hd_lanes_with(meeting->masks, meeting->masks->u[first]);
        hd_write_word(warp, op, 0, group, reduce(op, &values, members_of(meeting, first)));
    }
    return 0;
}

PERFORM(perform_elect)
{
    hd_row32 d = {0};
    hd_lanes elected = 0;
    HD_EACH_BIT(i, lanes) {
        d.u[i] = hd_lowest_bit(members_of(meeting, i) | hd_bit(i));
        elected |= (hd_lanes)(d.u[i] == i) << i;
    }
    hd_write32(warp, op, 0, lanes, &d);
    hd_write_predicate(warp, op, 1, lanes, elected);
    return 0;
}

PERFORM(perform_nothing)
{
    return 0;
}

HD_HANDLER(active_mask)
{
    hd_write_word(warp, op, 0, lanes, lanes);
}

COLLECTIVE(shuffle, 2, 5, HD_ROWS32, perform_shuffle)
COLLECTIVE(ballot, 1, 2, HD_PREDICATES, perform_ballot)
COLLECTIVE(vote, 1, 2, HD_PREDICATES, perform_vote)
COLLECTIVE(match_32, 2, 3, HD_ROWS32, perform_match)
COLLECTIVE(match_64, 2, 3, HD_ROWS64, perform_match)
COLLECTIVE(redux, 1, 2, HD_ROWS32, perform_redux)
COLLECTIVE(elect, 0, 2, HD_FILES, perform_elect)
COLLECTIVE(synchronise, 0, 0, HD_FILES, perform_nothing)
LEGACY(shuffle)
LEGACY(ballot)
LEGACY(vote)

#define SYNC_FORM(pattern, signature, name, unit) \
    HD_FORM(pattern, signature, name, unit, 1, 1, .refine = name##_refine)

HD_FAMILY(exchange,
          SYNC_FORM("shfl.sync.up|down|bfly|idx.b32", "=T |pred T T T T", shuffle, SHUFFLE),
          SYNC_FORM("vote.sync.ballot.b32", "=T !pred T", ballot, INT),
          SYNC_FORM("vote.sync.all|any|uni.pred", "=T !T b32", vote, INT),
          SYNC_FORM("match.all|any.sync.b32", "=b32 |pred T b32", match_32, SHUFFLE),
          SYNC_FORM("match.all|any.sync.b64", "=b32 |pred T b32", match_64, SHUFFLE),
          SYNC_FORM("redux.sync.add|min|max|and|or|xor.u32|s32|b32", "=T T b32", redux, SHUFFLE),
          SYNC_FORM("elect.sync", "=b32 |pred b32", elect, INT),
          SYNC_FORM("bar.warp.sync", "b32", synchronise, CONTROL),
          HD_FORM("shfl.up|down|bfly|idx.b32", "=T |pred T T T", shuffle_legacy, SHUFFLE, 1, 1),
          HD_FORM("vote.ballot.b32", "=T !pred", ballot_legacy, INT, 1, 1),
          HD_FORM("vote.all|any|uni.pred", "=T !T", vote_legacy, INT, 1, 1),
          HD_FORM("activemask.b32", "=T", active_mask, INT, 1, 1));
