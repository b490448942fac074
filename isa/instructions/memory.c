/* Loads, stores, atomics and fences. Accesses that stay within one allocation, or within shared
 * or local memory, are checked a warp at a time here; all others go through hd_route. */
#include "isa/run/paths.h"

/* ---- Between rows and hd_access.data ---- */

HD_INLINE void unpack_as(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                         const uint8_t *data, size_t bytes, size_t count)
{
    uint32_t sign = bytes <= 4 ? (uint32_t)op->choice[HD_ACCESS_SIGNED] << (8 * bytes - 1) : 0;
    for (unsigned k = 0; k < count; k++) {
        hd_row32 narrow;
        hd_row64 wide;
        if (bytes == 8) {
            HD_EACH_LANE(i)
                memcpy(&wide.u[i], data + (i * count + k) * bytes, sizeof wide.u[i]);
            hd_write64(warp, op, 1 + k, lanes, &wide);
            continue;
        }
        HD_EACH_LANE(i) {
            const uint8_t *from = data + (i * count + k) * bytes;
            uint16_t half = 0;
            if (bytes == 4)
                memcpy(&narrow.u[i], from, sizeof narrow.u[i]);
            else if (bytes == 2)
                memcpy(&half, from, sizeof half);
            if (bytes < 4)
                narrow.u[i] = ((bytes == 2 ? half : *from) ^ sign) - sign;
        }
        if (HD_UNLIKELY(op->choice[HD_ACCESS_WIDE] >> k & 1)) {
            HD_EACH_LANE(i)
                wide.u[i] = ((uint64_t)narrow.u[i] ^ (sign ? 1U << 31 : 0)) - (sign ? 1U << 31 : 0);
            hd_write64(warp, op, 1 + k, lanes, &wide);
        } else {
            hd_write32(warp, op, 1 + k, lanes, &narrow);
        }
    }
}

HD_INLINE void pack_as(const hd_warp_state *warp, const hd_instruction *op, uint8_t *restrict data,
                       size_t bytes, size_t count)
{
    for (unsigned k = 0; k < count; k++) {
        const void *row = hd_locate(warp, op->operands[op->choice[HD_ACCESS_VALUES] + k]);
        if (bytes == 8 || HD_UNLIKELY(op->choice[HD_ACCESS_WIDE] >> k & 1))
            HD_EACH_LANE(i)
                memcpy(data + (i * count + k) * bytes, &((const hd_row64 *)row)->u[i], bytes);
        else
            HD_EACH_LANE(i)
                memcpy(data + (i * count + k) * bytes, &((const hd_row32 *)row)->u[i], bytes);
    }
}

/* Calls `function` with the element's size, and the common counts, as constants. */
#define BY_SHAPE(function, bytes, count, ...)  \
    do {                                       \
        if ((bytes) == 4 && (count) == 1)      \
            function(__VA_ARGS__, 4, 1);       \
        else if ((bytes) == 4 && (count) == 4) \
            function(__VA_ARGS__, 4, 4);       \
        else if ((bytes) == 4)                 \
            function(__VA_ARGS__, 4, 2);       \
        else if ((bytes) == 8 && (count) == 1) \
            function(__VA_ARGS__, 8, 1);       \
        else if ((bytes) == 8)                 \
            function(__VA_ARGS__, 8, count);   \
        else if ((bytes) == 1 && (count) == 1) \
            function(__VA_ARGS__, 1, 1);       \
        else if ((bytes) == 1)                 \
            function(__VA_ARGS__, 1, count);   \
        else                                   \
            function(__VA_ARGS__, 2, count);   \
    } while (0)

static void unpack(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                   const uint8_t *data)
{
    size_t bytes = op->choice[HD_ACCESS_ELEMENT_BYTES], count = op->choice[HD_ACCESS_ELEMENTS];
    BY_SHAPE(unpack_as, bytes, count, warp, op, lanes, data);
}

static void pack(const hd_warp_state *warp, const hd_instruction *op, uint8_t *data)
{
    size_t bytes = op->choice[HD_ACCESS_ELEMENT_BYTES], count = op->choice[HD_ACCESS_VALUE_COUNT];
    BY_SHAPE(pack_as, bytes, count, warp, op, data);
}

/* ---- Any space ---- */

HD_INLINE bool has_result(const hd_instruction *op)
{
    return op->choice[HD_ACCESS_KIND] == HD_LOAD || op->choice[HD_ACCESS_KIND] == HD_ATOMIC;
}

HD_INLINE void describe(hd_access *access, const hd_instruction *op)
{
    const uint8_t *choice = op->choice;
    access->shared_lanes = access->lanes = access->local_lanes = 0;
    access->kind = choice[HD_ACCESS_KIND];
    access->caching = choice[HD_ACCESS_CACHING];
    access->size = (uint8_t)(choice[HD_ACCESS_ELEMENT_BYTES] * choice[HD_ACCESS_ELEMENTS]);
    access->operands = choice[HD_ACCESS_VALUE_COUNT] > choice[HD_ACCESS_ELEMENTS] ? 2 : 1;
    access->atomic = choice[HD_ACCESS_ATOMIC];
}

/* Whether all lanes are aligned and in one allocation. A lane outside it makes one of two
 * differences negative, so the sign of all differences or-ed together tells. */
HD_INLINE bool in_one_allocation(hd_block *block, const hd_instruction *op, hd_lanes lanes,
                                 const hd_access *access)
{
    const hd_bounds *bounds = block->bounds;
    uint32_t *hint = &block->range_hints[op->choice[HD_ACCESS_HINT]];
    uint64_t first = access->address[hd_lowest_bit(lanes)];
    if (HD_UNLIKELY(*hint >= bounds->count ||
                    first - bounds->ranges[*hint].start >= bounds->ranges[*hint].size)) {
        if (!bounds->count)
            return false;
        *hint = hd_find_range(bounds, first);
    }
    hd_range range = bounds->ranges[*hint];
    uint64_t last = range.start + range.size - access->size, signs = 0, bits = 0;
    hd_row64 mask;
    if (HD_LIKELY(lanes == HD_ALL_LANES)) {
        HD_EACH_LANE(i) {
            signs |= (access->address[i] - range.start) | (last - access->address[i]);
            bits |= access->address[i];
        }
    } else {
        hd_row64_of_lanes(&mask, lanes);
        HD_EACH_LANE(i) {
            signs |= ((access->address[i] - range.start) | (last - access->address[i])) & mask.u[i];
            bits |= access->address[i] & mask.u[i];
        }
    }
    return !(signs >> 63) && !(bits & (access->size - 1U));
}

/* Turns the lanes' addresses, counted from `window`, into device addresses if all are in order. */
static bool in_local_memory(const hd_warp_state *warp, hd_lanes lanes, hd_access *access,
                            uint64_t window)
{
    uint64_t last = (uint64_t)hd_block_of(warp)->launch->local_bytes - access->size, signs = 0,
             bits = 0;
    hd_row64 mask;
    hd_row64_of_lanes(&mask, lanes);
    HD_EACH_LANE(i) {
        signs |= (last - (access->address[i] - window)) & mask.u[i];
        bits |= (access->address[i] - window) & mask.u[i];
    }
    if (access->kind >= HD_ATOMIC || (signs | bits) >> 63 || bits & (access->size - 1U))
        return false;
    const hd_local_layout layout = hd_local_layout_of(warp);
    HD_EACH_LANE(i)
        access->address[i] = hd_local_address(layout, i, (uint32_t)access->address[i]);
    access->local_lanes = lanes;
    return true;
}

static uint32_t route(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step)
{
    uint8_t results[HD_LANES * HD_MAX_LANE_BYTES] = {0};
    hd_lanes served = 0;
    uint32_t events = hd_route(warp, op, lanes, step, results, &served);
    if (served && has_result(op))
        unpack(warp, op, served, results);
    return events;
}

static uint32_t access_anywhere(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                                hd_step *step)
{
    hd_access *restrict access = step->access;
    uint64_t offset = (uint64_t)op->offset;
    hd_row64 addresses;
    describe(access, op);
    if (HD_LIKELY(op->choice[HD_ACCESS_WIDE_ADDRESS])) {
        const hd_row64 *base = hd_read64(warp, op, 0);
        HD_EACH_LANE(i)
            addresses.u[i] = base->u[i] + offset;
    } else {
        const hd_row32 *base = hd_read32(warp, op, 0);
        HD_EACH_LANE(i)
            addresses.u[i] = base->u[i] + (uint32_t)offset;
    }
    HD_EACH_LANE(i)
        access->address[i] = addresses.u[i];
    if (access->kind != HD_LOAD)
        pack(warp, op, access->data);
    hd_space space = (hd_space)op->choice[HD_ACCESS_SPACE];
    if (!(space <= HD_CONST && in_one_allocation(hd_block_of(warp), op, lanes, access)) &&
        !(space == HD_LOCAL && in_local_memory(warp, lanes, access, 0)) &&
        !(space == HD_GENERIC && in_local_memory(warp, lanes, access, HD_LOCAL_WINDOW)))
        return route(warp, op, lanes, step);
    access->lanes = lanes;
    return HD_ACCESSED;
}

/* ---- Shared memory ---- */

/* memcpy would move it in halves, and the host then stalls when it reads the whole. */
typedef hd_vector loose_vector __attribute__((aligned(4)));

HD_INLINE hd_vector lane_numbers(void)
{
    hd_vector numbers = {0};
    for (unsigned i = 0; i < HD_VECTOR_WORDS; i++)
        numbers[i] = i;
    return numbers;
}

HD_INLINE bool is_zero(hd_vector vector)
{
    return !hd_top_bits((hd_vector)(vector != 0));
}

/* Puts the offsets in the access, with 0 for idle lanes. NULL unless all are in order. */
HD_INLINE const hd_row32 *shared_offsets(const hd_warp_state *warp, const hd_instruction *op,
                                         hd_lanes lanes, hd_access *access, uint32_t size)
{
    hd_row32 *offsets = (hd_row32 *)access->shared_offset, narrowed;
    const hd_row32 *bases = hd_read32(warp, op, 0);
    uint32_t last = hd_block_of(warp)->shared_bytes - size;
    if (HD_UNLIKELY(op->choice[HD_ACCESS_WIDE_ADDRESS])) {
        const hd_row64 *wide = hd_read64(warp, op, 0);
        HD_EACH_LANE(i)
            narrowed.u[i] = (uint32_t)wide->u[i];
        bases = &narrowed;
    }
    const uint32_t displacement = (uint32_t)op->offset;
    hd_vector signs = {0}, bits = {0};
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++) {
        hd_vector offset = bases->vectors[i] + displacement;
        if (HD_UNLIKELY(lanes != HD_ALL_LANES))
            offset &= hd_spread_bits(lanes >> (i * HD_VECTOR_WORDS), 0);
        offsets->vectors[i] = offset;
        signs |= last - offset;
        bits |= offset;
    }
    if (hd_top_bits(signs | bits | -(bits & (size - 1))))
        return NULL;
    describe(access, op);
    access->shared_lanes = lanes;
    return offsets;
}

/* Whether in each vector the offsets rise from its first by `stride` a lane. */
HD_INLINE bool has_stride(const hd_row32 *offsets, uint32_t stride)
{
    hd_vector differences = {0};
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        differences |=
            offsets->vectors[i] ^ (lane_numbers() * stride + offsets->u[i * HD_VECTOR_WORDS]);
    return is_zero(differences);
}

HD_INLINE uint32_t word_at(const uint8_t *memory)
{
    uint32_t word = 0;
    memcpy(&word, memory, sizeof word);
    return word;
}

HD_INLINE void load_words(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                          const hd_row32 *offsets, unsigned count)
{
    const uint8_t *memory = hd_block_of(warp)->shared;
    bool is_broadcast = has_stride(offsets, 0);
    for (unsigned k = 0; k < count; k++, memory += 4) {
        hd_row32 d;
        if (is_broadcast)
            for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
                d.vectors[i] = (hd_vector){0} + word_at(memory + offsets->u[i * HD_VECTOR_WORDS]);
        else if (count == 1 && has_stride(offsets, 4))
            for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
                d.vectors[i] = *(const loose_vector *)(memory + offsets->u[i * HD_VECTOR_WORDS]);
        else
            hd_gather(&d, memory, offsets, 1);
        hd_write32(warp, op, 1 + k, lanes, &d);
    }
}

HD_INLINE uint32_t load_shared(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                               hd_step *step, unsigned count)
{
    const hd_row32 *offsets = shared_offsets(warp, op, lanes, step->access, 4 * count);
    if (HD_UNLIKELY(!offsets))
        return access_anywhere(warp, op, lanes, step);
    load_words(warp, op, lanes, offsets, count);
    return HD_ACCESSED;
}

HD_INLINE uint32_t store_shared(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                                hd_step *step, unsigned count)
{
    const hd_row32 *offsets = shared_offsets(warp, op, lanes, step->access, 4 * count);
    if (HD_UNLIKELY(!offsets))
        return access_anywhere(warp, op, lanes, step);
    uint8_t *memory = hd_block_of(warp)->shared;
    for (unsigned k = 0; k < count; k++, memory += 4) {
        const hd_row32 *value = hd_read32(warp, op, 1 + k);
        if (count == 1 && lanes == HD_ALL_LANES && has_stride(offsets, 4))
            for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
                *(loose_vector *)(memory + offsets->u[i * HD_VECTOR_WORDS]) = value->vectors[i];
        else
            HD_EACH_BIT(i, lanes)
                memcpy(memory + offsets->u[i], &value->u[i], sizeof value->u[i]);
    }
    return HD_ACCESSED;
}

static uint32_t add_shared(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                           hd_step *step)
{
    const hd_row32 *offsets = shared_offsets(warp, op, lanes, step->access, 4);
    if (HD_UNLIKELY(!offsets))
        return access_anywhere(warp, op, lanes, step);
    uint8_t *memory = hd_block_of(warp)->shared;
    const hd_row32 *value = hd_read32(warp, op, op->choice[HD_ACCESS_VALUES]);
    hd_row32 old = {0};
    HD_EACH_BIT(i, lanes) {
        old.u[i] = word_at(memory + offsets->u[i]);
        uint32_t sum = old.u[i] + value->u[i];
        memcpy(memory + offsets->u[i], &sum, sizeof sum);
    }
    if (has_result(op))
        hd_write32(warp, op, 1, lanes, &old);
    return HD_ACCESSED;
}

/* Elements of any other size, by way of the layout that device memory uses. */
HD_INLINE void copy_lanes(uint8_t *memory, const hd_row32 *offsets, uint8_t *data, hd_lanes lanes,
                          bool loads, size_t size)
{
    if (loads)
        HD_EACH_LANE(i)
            memcpy(data + i * size, memory + offsets->u[i], size);
    else
        HD_EACH_BIT(i, lanes)
            memcpy(memory + offsets->u[i], data + i * size, size);
}

static uint32_t copy_shared(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                            hd_step *step)
{
    uint32_t size = op->choice[HD_ACCESS_ELEMENT_BYTES] * op->choice[HD_ACCESS_ELEMENTS];
    const hd_row32 *offsets = shared_offsets(warp, op, lanes, step->access, size);
    if (HD_UNLIKELY(!offsets))
        return access_anywhere(warp, op, lanes, step);
    uint8_t *memory = hd_block_of(warp)->shared, *data = step->access->data;
    bool loads = op->choice[HD_ACCESS_KIND] == HD_LOAD;
    if (!loads)
        pack(warp, op, data);
    if (size == 8)
        copy_lanes(memory, offsets, data, lanes, loads, 8);
    else if (size == 16)
        copy_lanes(memory, offsets, data, lanes, loads, 16);
    else if (size == 4)
        copy_lanes(memory, offsets, data, lanes, loads, 4);
    else if (size == 2)
        copy_lanes(memory, offsets, data, lanes, loads, 2);
    else
        copy_lanes(memory, offsets, data, lanes, loads, 1);
    if (loads)
        unpack(warp, op, lanes, data);
    return HD_ACCESSED;
}

/* ---- Steps ---- */

#define ACCESS(name, events) \
    HD_EVENT_HANDLER(name)   \
    {                        \
        return events;       \
    }

ACCESS(access_step, access_anywhere(warp, op, lanes, step))
ACCESS(load_shared_1, load_shared(warp, op, lanes, step, 1))
ACCESS(load_shared_2, load_shared(warp, op, lanes, step, 2))
ACCESS(load_shared_4, load_shared(warp, op, lanes, step, 4))
ACCESS(store_shared_1, store_shared(warp, op, lanes, step, 1))
ACCESS(store_shared_n, store_shared(warp, op, lanes, step, op->choice[HD_ACCESS_ELEMENTS]))
ACCESS(copy_shared_step, copy_shared(warp, op, lanes, step))
ACCESS(add_shared_step, add_shared(warp, op, lanes, step))

/* One wide load in place of the narrow ones that follow it. Those run only if it cannot, so that
 * each reports its own fault. */
HD_CONTROL_HANDLER(load_merged)
{
    const unsigned bytes = op->choice[HD_ACCESS_ELEMENT_BYTES],
                   count = op->choice[HD_ACCESS_ELEMENTS];
    const hd_row32 *offsets = shared_offsets(warp, op, lanes, step->access, bytes * count);
    if (HD_UNLIKELY(!offsets))
        return hd_advance(warp, op + 1, 0, step);
    if (bytes == 4)
        load_words(warp, op, lanes, offsets, count);
    else
        copy_shared(warp, op, lanes, step);
    return hd_advance(warp, op + 1 + count, HD_ACCESSED, step);
}

static bool refine_access(hd_decoding *decoding)
{
    static const hd_completion completion = {unpack};
    hd_instruction *op = decoding->op;
    const uint8_t *choice = op->choice;
    unsigned count = choice[HD_ACCESS_ELEMENTS];
    op->detail = &completion;
    if (choice[HD_ACCESS_SPACE] != HD_SHARED)
        return true;
    op->base.cost = HD_COST_SHARED;
    if (choice[HD_ACCESS_KIND] <= HD_STORE)
        op->base.step = copy_shared_step;
    if (choice[HD_ACCESS_ELEMENT_BYTES] != 4 || choice[HD_ACCESS_WIDE])
        return true;
    if (choice[HD_ACCESS_KIND] == HD_LOAD)
        op->base.step = count == 1 ? load_shared_1 : count == 2 ? load_shared_2 : load_shared_4;
    else if (choice[HD_ACCESS_KIND] == HD_STORE)
        op->base.step = count == 1 ? store_shared_1 : store_shared_n;
    else if ((choice[HD_ACCESS_ATOMIC] & ~HD_ATOMIC_SIGNED) == HD_ATOMIC_ADD)
        op->base.step = add_shared_step;
    return true;
}

/* ---- Fences ---- */

enum { SEMANTICS, SCOPE };
enum { ACQUIRE = 3, RELEASE };

HD_EVENT_HANDLER(fence)
{
    return (uint32_t)op->offset;
}

/* The threads of a block share an L1, so between them it is enough that loads have landed. */
static bool refine_fence(hd_decoding *decoding)
{
    hd_instruction *op = decoding->op;
    op->base.drains = true;
    if (op->choice[SCOPE])
        op->offset = (op->choice[SEMANTICS] == ACQUIRE ? 0 : HD_RELEASES) |
                     (op->choice[SEMANTICS] == RELEASE ? 0 : HD_ACQUIRES);
    else
        op->base.cost = HD_COST_CONTROL;
    return true;
}

static bool refine_membar(hd_decoding *decoding)
{
    decoding->op->choice[SCOPE] = decoding->op->choice[0];
    decoding->op->choice[SEMANTICS] = 0;
    return refine_fence(decoding);
}

/* Every proxy takes the same way to memory, and a cluster is one block. */
static bool refine_block_fence(hd_decoding *decoding)
{
    decoding->op->choice[SCOPE] = 0;
    return refine_fence(decoding);
}

/* These hints change no result, and the caches do not take them. */
HD_EVENT_HANDLER(hint)
{
    return 0;
}

#define SCOPES ".cta|cluster|gpu|sys"
#define SHARED "shared|shared::cta|shared::cluster"
#define EVICTION                                                                            \
    ".L1::evict_normal|L1::evict_unchanged|L1::evict_first|L1::evict_last|L1::no_allocate?" \
    ".L2::evict_normal|L2::evict_first|L2::evict_last?.L2::cache_hint?"
#define DATA ".v2|v4|v8?.b8|b16|b32|b64|b128|u8|u16|u32|u64|s8|s16|s32|s64|f32|f64"
#define ATOMIC_DATA                     \
    ".noftz?.L2::cache_hint?.v2|v4|v8?" \
    ".b16|b32|b64|b128|u32|u64|s32|s64|f16|f16x2|bf16|bf16x2|f32|f64"

HD_FAMILY(memory,
          HD_FORM("ld|ldu.weak|volatile|relaxed|acquire?" SCOPES "?.mmio|nc?"
                  ".global|const|local|param|param::entry|param::func|" SHARED
                  "?.ca|cg|cs|lu|cv?" EVICTION ".L2::64B|L2::128B|L2::256B?" DATA,
                  NULL, access_step, MEMORY, 1, 1, .refine = refine_access),
          HD_FORM("st.weak|volatile|relaxed|release?" SCOPES "?.mmio?"
                  ".global|local|param|param::func|" SHARED "?.wb|cg|cs|wt?" EVICTION DATA,
                  NULL, access_step, MEMORY, 1, 1, .refine = refine_access),
          HD_FORM("atom.relaxed|acquire|release|acq_rel?" SCOPES "?.global|" SHARED "?"
                  ".add|min|max|inc|dec|and|or|xor|exch|cas" ATOMIC_DATA,
                  NULL, access_step, MEMORY, 1, 1, .refine = refine_access),
          HD_FORM("red.relaxed|release?" SCOPES "?.global|" SHARED
                  "?.add|min|max|inc|dec|and|or|xor" ATOMIC_DATA,
                  NULL, access_step, MEMORY, 1, 1, .refine = refine_access),
          HD_FORM("<merged>", NULL, load_merged, SHARED, 1, 1),
          HD_FORM("fence.sc|acq_rel|acquire|release?" SCOPES, "", fence, MEMORY, 1, 1,
                  .refine = refine_fence),
          HD_FORM("membar.cta|gl|sys", "", fence, MEMORY, 1, 1, .refine = refine_membar),
          HD_FORM("fence|membar.proxy.alias|async.global|" SHARED "?", "", fence, MEMORY, 1, 1,
                  .refine = refine_block_fence),
          HD_FORM("fence.proxy?.async::generic?.acquire|release.cluster"
                  ".mbarrier_init|sync_restrict::shared::cta|sync_restrict::shared::cluster",
                  "", fence, MEMORY, 1, 1, .refine = refine_block_fence),
          HD_FORM("applypriority.global?.L2::evict_normal", NULL, hint, INT, 1, 1),
          HD_FORM("discard.global?.L2", NULL, hint, INT, 1, 1));
