/* Loads, stores, atomics and fences. Accesses that stay within one allocation, or within shared
 * or local memory, are checked a warp at a time here; all others go through hd_route. */
#include "isa/fence.h"
#include "isa/instructions/offsets.h"
#include "isa/instructions/transfer.h"
#include "isa/run/batch.h"
#include "isa/run/paths.h"

/* hd_allocation_at, but it first tries the one that the instruction used last. */
HD_INLINE hd_range allocation_at(hd_block *block, const hd_instruction *op, uint64_t address)
{
    const hd_bounds *bounds = block->bounds;
    uint32_t *hint = &block->range_hints[op->choice[HD_ACCESS_HINT]];
    if (HD_UNLIKELY(op->choice[HD_ACCESS_SPACE] > HD_CONST || address >= HD_MEMORY_END))
        return (hd_range){0};
    if (HD_LIKELY(*hint < bounds->count && hd_range_holds(bounds->ranges[*hint], address, 1)))
        return bounds->ranges[*hint];
    if (!bounds->count)
        return (hd_range){0};
    *hint = hd_find_range(bounds, address);
    return hd_range_holds(bounds->ranges[*hint], address, 1) ? bounds->ranges[*hint]
                                                             : (hd_range){0};
}

/* ---- Describing an access to the pipeline ---- */

HD_INLINE hd_access *describe(hd_step *step, const hd_instruction *op)
{
    hd_access *access = hd_start_access(step, op->choice[HD_ACCESS_KIND],
                                        op->choice[HD_ACCESS_CACHING], hd_access_size(op));
    access->operands = (uint8_t)operands_of(op);
    access->atomic = op->choice[HD_ACCESS_ATOMIC];
    return access;
}

HD_INLINE hd_access *describe_with_data(const hd_warp_state *warp, const hd_instruction *op,
                                        hd_step *step)
{
    if (op->choice[HD_ACCESS_KIND] != HD_LOAD)
        pack(warp, op, step->access->data);
    return describe(step, op);
}

static __attribute__((cold)) uint32_t route(hd_warp_state *warp, const hd_instruction *op,
                                            hd_lanes lanes, hd_step *step)
{
    uint8_t results[HD_LANES * HD_MAX_LANE_BYTES] = {0};
    hd_lanes served = 0;
    hd_access *access = describe_with_data(warp, op, step);
    HD_EACH_BIT(i, lanes)
        access->address[i] = hd_address_in(warp, op, 0, i);
    uint32_t events = hd_route(warp, op, lanes, step, results, &served);
    if (served && has_result(op))
        unpack(warp, op, served, results);
    return events;
}

/* ---- Shared memory ---- */

HD_INLINE hd_row32 *shared_offsets(const hd_step *step)
{
    return (hd_row32 *)step->access->shared_offset;
}

/* `start` is where the instruction sees it. False if a lane goes astray, with nothing done. */
HD_INLINE bool move_shared(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                           hd_row32 *offsets, uint64_t start, mover *move, uint32_t size)
{
    const hd_block *block = hd_block_of(warp);
    if (!hd_find_address(offsets, warp, op, 0, lanes, (hd_range){start, block->shared_bytes}, size))
        return false;
    move(warp, op, lanes, block->shared, offsets);
    return true;
}

HD_INLINE uint32_t report_shared(const hd_instruction *op, hd_lanes lanes, hd_step *step)
{
    if (step->is_untimed)
        return 0;
    describe(step, op)->shared_lanes = lanes;
    return HD_ACCESSED;
}

HD_INLINE uint32_t access_shared(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                                 hd_step *step, uint64_t start, mover *move, uint32_t size)
{
    return HD_LIKELY(move_shared(warp, op, lanes, shared_offsets(step), start, move, size))
               ? report_shared(op, lanes, step)
               : route(warp, op, lanes, step);
}

/* ---- Local memory ---- */

/* Lanes that have one offset find each word of their data side by side, as in a row. */
static bool move_local(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                       const hd_step *step, const hd_row32 *offsets)
{
    const uint32_t offset = offsets->u[hd_lowest_bit(lanes)], size = hd_access_size(op);
    const hd_local_layout layout = hd_local_layout_of(warp);
    const bool loads = op->choice[HD_ACCESS_KIND] == HD_LOAD;
    if (size < WORD || lanes & ~hd_lanes_with(offsets, offset))
        return false;
    hd_row32 words[HD_MAX_LANE_BYTES / WORD];
    if (!loads)
        read_values(warp, op, words);
    for (uint32_t k = 0; k < size / WORD; k++) {
        hd_row32 *row = (hd_row32 *)hd_host_address(step->chunks,
                                                    hd_local_address(layout, 0, offset + k * WORD));
        hd_merge32(loads ? &words[k] : row, loads ? row : &words[k], loads ? HD_ALL_LANES : lanes);
    }
    if (loads)
        write_results(warp, op, lanes, words, size);
    return true;
}

static uint32_t access_local(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                             hd_step *step, uint64_t start)
{
    const hd_range window = {start, hd_block_of(warp)->launch->local_bytes};
    hd_row32 offsets;
    if (op->choice[HD_ACCESS_KIND] >= HD_ATOMIC ||
        !hd_find_address(&offsets, warp, op, 0, lanes, window, hd_access_size(op)))
        return route(warp, op, lanes, step);
    if (step->chunks && move_local(warp, op, lanes, step, &offsets))
        return 0;
    const hd_local_layout layout = hd_local_layout_of(warp);
    hd_access *access = describe_with_data(warp, op, step);
    HD_EACH_LANE(i)
        access->address[i] = hd_local_address(layout, i, offsets.u[i]);
    access->lanes = access->local_lanes = lanes;
    return HD_ACCESSED;
}

/* ---- Global and constant memory, and generic addresses ---- */

/* The first lane's address, `first`, is in no allocation. */
static uint32_t access_elsewhere(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                                 hd_step *step, uint64_t first)
{
    const uint64_t window =
        op->choice[HD_ACCESS_SPACE] == HD_GENERIC ? first & -HD_WINDOW_BYTES : 0;
    if (window == HD_SHARED_WINDOW)
        return access_shared(warp, op, lanes, step, window, move_any, hd_access_size(op));
    if (window == HD_LOCAL_WINDOW || op->choice[HD_ACCESS_SPACE] == HD_LOCAL)
        return access_local(warp, op, lanes, step, window);
    return route(warp, op, lanes, step);
}

HD_INLINE void list_addresses(hd_access *restrict access, hd_lanes lanes, uint64_t start,
                              const hd_row32 *offsets)
{
    HD_EACH_LANE(i)
        access->address[i] = start + offsets->u[i];
    access->lanes = lanes;
}

static uint32_t show(const hd_instruction *op, hd_lanes lanes, hd_step *step, uint64_t start,
                     const hd_row32 *offsets)
{
    list_addresses(describe(step, op), lanes, start, offsets);
    return HD_PERFORMED;
}

static uint32_t request(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                        hd_step *step, hd_range window)
{
    hd_row32 offsets;
    if (HD_UNLIKELY(!hd_find_address(&offsets, warp, op, 0, lanes, window, hd_access_size(op))))
        return route(warp, op, lanes, step);
    list_addresses(describe_with_data(warp, op, step), lanes, window.start, &offsets);
    return HD_ACCESSED;
}

HD_INLINE uint32_t access_anywhere(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                                   hd_step *step, mover *move, uint32_t size)
{
    const uint64_t first = hd_address_in(warp, op, 0, hd_lowest_bit(lanes));
    const hd_range allocation = allocation_at(hd_block_of(warp), op, first);
    if (HD_UNLIKELY(!allocation.size))
        return access_elsewhere(warp, op, lanes, step, first);
    if (step->chunks) {
        const hd_range window = hd_clip(allocation, first & -HD_CHUNK_BYTES, HD_CHUNK_BYTES);
        hd_row32 offsets;
        if (HD_LIKELY(hd_find_address(&offsets, warp, op, 0, lanes, window, size))) {
            move(warp, op, lanes, hd_host_address(step->chunks, window.start), &offsets);
            return step->shows_performed ? show(op, lanes, step, window.start, &offsets) : 0;
        }
    }
    return request(warp, op, lanes, step, hd_window_around(allocation, first));
}

/* ---- Steps ---- */

#define ACCESS(name, move, size)                                    \
    HD_EVENT_HANDLER(name##_anywhere)                               \
    {                                                               \
        return access_anywhere(warp, op, lanes, step, move, size);  \
    }                                                               \
    HD_EVENT_HANDLER(name##_shared)                                 \
    {                                                               \
        return access_shared(warp, op, lanes, step, 0, move, size); \
    }

ACCESS(any, move_any, hd_access_size(op))
ACCESS(load_word, load_word, WORD)
ACCESS(store_word, store_word, WORD)

/* One wide load in place of the narrow ones that follow it. Those run only if it cannot, so that
 * each reports its own fault. */
HD_CONTROL_HANDLER(load_merged)
{
    if (HD_UNLIKELY(
            !move_shared(warp, op, lanes, shared_offsets(step), 0, load, hd_access_size(op))))
        return hd_advance(warp, op + 1, 0, step);
    return hd_advance(warp, op + 1 + op->parts, report_shared(op, lanes, step), step);
}

/* ---- Loads from shared memory in a batch ---- */

static hd_outcome announce(hd_warp *base, const hd_op *base_op, hd_step *step)
{
    const hd_instruction *op = (const hd_instruction *)base_op;
    if (step->is_untimed)
        return hd_defer(base, base_op, step);
    (void)hd_find_address(shared_offsets(step), (const hd_warp_state *)base, op, 0, base->active,
                          (hd_range){0}, 1);
    describe(step, op)->shared_lanes = base->active;
    const char *shared = (const char *)hd_block_of((const hd_warp_state *)base)->shared;
    for (unsigned lane = 0; lane < HD_LANES; lane += HD_LANES / 2 - 1)
        __builtin_prefetch((const void *)((uintptr_t)shared + shared_offsets(step)->u[lane]));
    base->op = &op[1 + op->parts].base;
    return (hd_outcome){HD_ACCESSED, hd_count_bits(base->active) * base_op->instructions};
}

static __attribute__((cold)) void route_in_batch(hd_warp_state *warp, const hd_instruction *op,
                                                 hd_lanes lanes)
{
    hd_batch *batch = (hd_batch *)warp->banks[HD_BANK_BATCH];
    for (const hd_instruction *part = op + (op->parts != 0);
         part <= op + op->parts && !(batch->events & HD_FAULTED); part++) {
        if (batch->events & HD_WARNED) /* a step has one report, which only a fault may replace */
            batch->step->warned = (uintptr_t)part;
        batch->events |= route(warp, part, lanes, batch->step) & (HD_WARNED | HD_FAULTED);
    }
}

#define BATCHED_LOAD(name, move, size)                                           \
    HD_HANDLER(name)                                                             \
    {                                                                            \
        hd_row32 offsets;                                                        \
        if (HD_UNLIKELY(!move_shared(warp, op, lanes, &offsets, 0, move, size))) \
            route_in_batch(warp, op, lanes);                                     \
    }

BATCHED_LOAD(batched_load, load, hd_access_size(op))
BATCHED_LOAD(batched_load_word, load_word, WORD)

/* ---- Choosing among them ---- */

static const hd_completion any_completion = {unpack, announce, batched_load},
                           word_completion = {unpack_word, announce, batched_load_word};

static bool refine_merged(hd_decoding *decoding)
{
    decoding->op->detail = &any_completion;
    return true;
}

static bool refine_access(hd_decoding *decoding)
{
    hd_instruction *op = decoding->op;
    const hd_space space = op->choice[HD_ACCESS_SPACE];
    const bool is_shared = space == HD_SHARED,
               is_word = is_in_words(op) && hd_access_size(op) == WORD;
    op->detail = is_word ? &word_completion : &any_completion;
    if (is_word && op->choice[HD_ACCESS_KIND] == HD_LOAD)
        op->base.step = is_shared ? load_word_shared : load_word_anywhere;
    else if (is_word && op->choice[HD_ACCESS_KIND] == HD_STORE)
        op->base.step = is_shared ? store_word_shared : store_word_anywhere;
    else if (is_shared)
        op->base.step = any_shared;
    if (is_shared)
        op->base.cost = HD_COST_SHARED;
    return true;
}

/* ---- Fences ---- */

enum { SEMANTICS, SCOPE };
enum { ACQUIRE = 3, RELEASE };
enum { MEMBAR_SYSTEM = 2, SYSTEM };

HD_EVENT_HANDLER(fence)
{
    return (uint32_t)op->offset;
}

/* The threads of a block share an L1, so between them it is enough that loads have landed. */
static bool refine_fence(hd_decoding *decoding)
{
    hd_instruction *op = decoding->op;
    op->base.drains = true;
    const uint32_t release = HD_RELEASES | (op->choice[SCOPE] == SYSTEM ? HD_REACHES_HOST : 0);
    if (op->choice[SCOPE])
        op->offset = (op->choice[SEMANTICS] == ACQUIRE ? 0 : release) |
                     (op->choice[SEMANTICS] == RELEASE ? 0 : HD_ACQUIRES);
    else
        op->base.cost = HD_COST_CONTROL;
    return true;
}

static bool refine_membar(hd_decoding *decoding)
{
    const uint8_t level = decoding->op->choice[0];
    decoding->op->choice[SCOPE] = level == MEMBAR_SYSTEM ? SYSTEM : level;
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
                  NULL, any_anywhere, MEMORY, 1, 1, .refine = refine_access),
          HD_FORM("st.weak|volatile|relaxed|release?" SCOPES "?.mmio?"
                  ".global|local|param|param::func|" SHARED "?.wb|cg|cs|wt?" EVICTION DATA,
                  NULL, any_anywhere, MEMORY, 1, 1, .refine = refine_access),
          HD_FORM("atom.relaxed|acquire|release|acq_rel?" SCOPES "?.global|" SHARED "?"
                  ".add|min|max|inc|dec|and|or|xor|exch|cas" ATOMIC_DATA,
                  NULL, any_anywhere, MEMORY, 1, 1, .refine = refine_access),
          HD_FORM("red.relaxed|release?" SCOPES "?.global|" SHARED
                  "?.add|min|max|inc|dec|and|or|xor" ATOMIC_DATA,
                  NULL, any_anywhere, MEMORY, 1, 1, .refine = refine_access),
          HD_FORM("<merged>", NULL, load_merged, SHARED, 1, 1, .refine = refine_merged),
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
