/* A bank gives one four-byte word in a pass, to any number of lanes; an atomic needs a pass for
 * each lane. Eight-byte accesses go half a warp at a time and sixteen-byte ones a quarter, but
 * twice as many lanes go together where neighbours read the same address. */
#include "components/cluster/shared_memory.h"

#include "base/bits.h"
#include "base/clones.h"
#include "components/cluster/lane_masks.h"

#include <string.h>

enum { WORD = 4, MAX_BANKS = 64 };

/* The usual case, in code without branches: no two lanes want different words of one bank. */
static bool conflict_free(const uint32_t *offsets)
{
    uint32_t wanted[HD_LANES];
    for (size_t lane = 0; lane < HD_LANES; lane++)
        wanted[offsets[lane] / WORD % HD_LANES] = offsets[lane] / WORD;
    uint32_t differences = 0;
    for (size_t lane = 0; lane < HD_LANES; lane++)
        differences |= wanted[offsets[lane] / WORD % HD_LANES] ^ offsets[lane] / WORD;
    return !differences;
}

static bool neighbours_agree(const hd_access *access, unsigned distance)
{
    HD_EACH_BIT(lane, access->shared_lanes)
        if (access->shared_lanes >> (lane ^ distance) & 1 &&
            access->shared_offset[lane] != access->shared_offset[lane ^ distance])
            return false;
    return true;
}

/* The most that any bank is asked for by `lanes`. A wide access takes a run of banks, which then
 * count as one. */
static unsigned busiest_bank(const hd_access *access, hd_lanes lanes, unsigned banks)
{
    unsigned width_bits = hd_lowest_bit(hd_max(access->size, WORD));
    unsigned runs = (unsigned)hd_max(banks * WORD >> width_bits, 1);
    bool is_power_of_two = !(runs & (runs - 1)), shares = access->kind < HD_ATOMIC;
    uint8_t load[MAX_BANKS] = {0};
    uint32_t seen[MAX_BANKS][HD_LANES];
    unsigned most = 0;
    HD_EACH_BIT(lane, lanes) {
        uint32_t item = access->shared_offset[lane] >> width_bits;
        unsigned bank = is_power_of_two ? item & (runs - 1) : item % runs;
        unsigned earlier = load[bank];
        bool is_new = true;
        for (unsigned i = 0; shares && i < earlier; i++)
            is_new &= seen[bank][i] != item;
        seen[bank][earlier] = item;
        load[bank] = (uint8_t)(earlier + is_new);
        most = (unsigned)hd_max(most, load[bank]);
    }
    return most * (unsigned)hd_div_ceil(hd_bit(width_bits) / WORD, banks);
}

static unsigned most_lanes_in_a_bank(const hd_access *access)
{
    uint8_t load[HD_LANES] = {0}, most = 0;
    for (size_t lane = 0; lane < HD_LANES; lane++)
        load[access->shared_offset[lane] / WORD % HD_LANES]++;
    for (size_t bank = 0; bank < HD_LANES; bank++)
        most = load[bank] > most ? load[bank] : most;
    return most;
}

__attribute__((noinline)) hd_bank_cost hd_shared_cost(const hd_access *access, unsigned banks)
{
    const uint32_t *offsets = access->shared_offset;
    unsigned words = (unsigned)hd_max(access->size / WORD, 1);
    if (access->shared_lanes == HD_ALL_LANES && banks == HD_LANES) {
        if (words == 1 && access->kind >= HD_ATOMIC)
            return (hd_bank_cost){(uint8_t)most_lanes_in_a_bank(access), 1};
        if (words == 1 && conflict_free(offsets))
            return (hd_bank_cost){1, 1};
    }
    unsigned together = HD_LANES / words;
    if (words > 1 && access->kind == HD_LOAD &&
        (neighbours_agree(access, 1) || neighbours_agree(access, 2)))
        together *= 2;
    hd_bank_cost cost = {0, 0};
    for (unsigned first = 0; first < HD_LANES; first += together) {
        hd_lanes lanes = access->shared_lanes & (hd_lanes)(hd_low_bits(together) << first);
        cost.passes += (uint8_t)(lanes ? busiest_bank(access, lanes, banks) : 0);
        cost.least = (uint8_t)(cost.least + (lanes != 0));
    }
    return cost;
}

/* For words of 32 banks that lie within a few rows: each row is a mask of the banks that it is
 * asked for. 0 if they lie further apart. */
static inline unsigned passes_of_near_words(const hd_access *access)
{
    enum { ROWS = 4 };
    uint32_t words[HD_LANES], least = UINT32_MAX, most = 0;
    for (size_t lane = 0; lane < HD_LANES; lane++) {
        const uint32_t is_on = -(uint32_t)((access->shared_lanes & hd_lane_bits[lane]) != 0);
        words[lane] = access->shared_offset[lane] / WORD | ~is_on;
        least = words[lane] < least ? words[lane] : least;
        most = (words[lane] & is_on) > most ? words[lane] & is_on : most;
    }
    if (most - least < HD_LANES)
        return 1;
    if (most - least >= ROWS * HD_LANES)
        return 0;
    uint32_t asked_over[ROWS] = {0}; /* the banks asked for more than so many words */
    for (uint32_t row = least; row <= most; row += HD_LANES) {
        uint32_t banks = 0;
        for (size_t lane = 0; lane < HD_LANES; lane++)
            banks |= (uint32_t)(words[lane] - row < HD_LANES) << (words[lane] - row) % HD_LANES;
        for (size_t count = ROWS; count--;)
            asked_over[count] |= count ? asked_over[count - 1] & banks : banks;
    }
    unsigned passes = 0;
    for (size_t count = 0; count < ROWS; count++)
        passes += asked_over[count] != 0;
    return passes;
}

static HD_CLONED hd_bank_cost recall_cost(hd_bank_memo *memo, const hd_access *access,
                                          unsigned banks)
{
    if (access->kind >= HD_ATOMIC) /* their addresses are seldom regular */
        return hd_shared_cost(access, banks);
    const unsigned passes =
        access->size <= WORD && banks == HD_LANES ? passes_of_near_words(access) : 0;
    if (passes)
        return (hd_bank_cost){(uint8_t)passes, 1};
    const hd_lanes lanes = access->shared_lanes;
    const uint32_t origin = access->shared_offset[hd_lowest_bit(lanes)] / WORD * WORD;
    uint32_t offsets[HD_LANES], differences = 0;
    for (size_t lane = 0; lane < HD_LANES; lane++)
        offsets[lane] =
            (access->shared_offset[lane] - origin) & -(uint32_t)((lanes & hd_lane_bits[lane]) != 0);

    const uint64_t shape = (uint64_t)lanes << 16 | (uint64_t)access->size << 8 | access->kind;
    const uint64_t sample = shape + ((uint64_t)offsets[1] << 4) + ((uint64_t)offsets[6] << 12) +
                            ((uint64_t)offsets[24] << 20) + ((uint64_t)offsets[31] << 28);
    struct hd_bank_pattern *pattern =
        &memo->patterns[(sample * UINT64_C(0x9e3779b97f4a7c15) >> 32) * HD_COUNT(memo->patterns) >>
                        32];
    for (size_t lane = 0; lane < HD_LANES; lane++)
        differences |= offsets[lane] ^ pattern->offsets[lane];
    if (HD_UNLIKELY(differences || pattern->shape != shape)) {
        memcpy(pattern->offsets, offsets, sizeof offsets);
        pattern->shape = shape;
        pattern->cost = hd_shared_cost(access, banks);
    }
    return pattern->cost;
}

hd_bank_cost hd_recall_shared_cost(hd_bank_memo *memo, const hd_access *access, unsigned banks)
{
    return recall_cost(memo, access, banks);
}
