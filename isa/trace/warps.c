/* A step does what the record at the head of a warp's tape says, and moves on to the next. A warp
 * ends with its tape. Not modelled, since traces lack them: dependences through predicates and
 * uniform registers, and the number and thread count of a barrier. */
#include "isa/trace/warps.h"

#include "base/bits.h"
#include "isa/trace/addresses.h"
#include "isa/trace/reader.h"

enum { GROUPS = 64 }; /* DEPBAR counts up to 63 */

/* Copies take the entries of their ring in turn, so one that has been lapped has landed. */
typedef struct {
    uint64_t issued, groups;
    uint64_t group_end[GROUPS]; /* `issued` when each of the latest groups was closed */
    hd_sass await;              /* the next DEPBAR, with the entries that it waits for */
    uint16_t awaited[HD_SASS_COPIES + 1];
} async_copies;

typedef struct block block;

typedef struct {
    hd_warp warp;
    hd_tape tape;
    block *block;
    uint32_t bit; /* its own, among the block's warps */
    hd_address_view view;
    async_copies copies;
} replayed_warp;

struct block {
    hd_trace_reader *reader;
    uint32_t running, at_barrier;
    replayed_warp warps[];
};

static const hd_record *head(const replayed_warp *w)
{
    return (const hd_record *)w->tape.at;
}

/* ---- Moving on */

static const hd_op *prepare_await(async_copies *copies, const hd_record *record)
{
    uint64_t open = record->immediate % GROUPS, end = 0;
    if (record->lanes && copies->groups > open)
        end = copies->group_end[(copies->groups - open - 1) % GROUPS];
    uint16_t *entry = copies->awaited;
    for (uint64_t i = copies->issued - hd_min(copies->issued, HD_SASS_COPIES); i < end; i++)
        *entry++ = (uint16_t)(HD_SASS_FIRST_COPY + i % HD_SASS_COPIES);
    *entry = HD_NO_SOURCE;
    copies->await = *record->sass;
    copies->await.op.has_more = true;
    copies->await.op.more_sources = copies->awaited;
    return &copies->await.op;
}

static inline void offer_head(replayed_warp *w)
{
    const hd_sass *sass = head(w)->sass;
    if (HD_UNLIKELY(sass->role == HD_SASS_AWAIT))
        w->warp.op = prepare_await(&w->copies, head(w));
    else if (HD_UNLIKELY(sass->role == HD_SASS_COPY))
        w->warp.op = &sass[w->copies.issued % HD_SASS_COPIES].op;
    else
        w->warp.op = &sass->op;
}

static uint32_t try_barrier(block *b, hd_step *step)
{
    if (!b->at_barrier || b->at_barrier != b->running)
        return 0;
    step->woken = b->at_barrier;
    b->at_barrier = 0;
    return HD_WAKES;
}

static uint32_t leave(replayed_warp *w, hd_step *step)
{
    w->block->running &= ~w->bit;
    return HD_EXITED | try_barrier(w->block, step);
}

static inline hd_outcome move_on(replayed_warp *w, uint32_t events, hd_step *step)
{
    hd_tape *tape = &w->tape;
    uint32_t threads = hd_count_bits(head(w)->lanes);
    tape->at += hd_record_size(head(w));
    if (HD_UNLIKELY(hd_tape_runs_low(tape)) &&
        !hd_tape_refill(tape, &w->block->reader->spool, step->report))
        return (hd_outcome){HD_FAULTED, threads};
    if (HD_UNLIKELY(tape->at == tape->end))
        return (hd_outcome){events | leave(w, step), threads};
    __builtin_prefetch(tape->at + 64); /* thousands of tapes take turns in the host's cache */
    offer_head(w);
    return (hd_outcome){events, threads};
}

static bool goes_on(hd_outcome outcome)
{
    return !(outcome.events & (HD_EXITED | HD_FAULTED));
}

/* ---- Steps */

static hd_outcome compute(hd_warp *warp, const hd_op *op, hd_step *step)
{
    (void)op;
    return move_on((replayed_warp *)warp, 0, step);
}

static hd_outcome branch(hd_warp *warp, const hd_op *op, hd_step *step)
{
    replayed_warp *w = (replayed_warp *)warp;
    hd_outcome outcome = move_on(w, 0, step);
    if (goes_on(outcome) && head(w)->sass->pc != ((const hd_sass *)op)->next_pc)
        outcome.events |= HD_JUMPED;
    return outcome;
}

/* Every barrier waits for all warps that have not ended, so no trace can deadlock. */
static hd_outcome barrier(hd_warp *warp, const hd_op *op, hd_step *step)
{
    (void)op;
    replayed_warp *w = (replayed_warp *)warp;
    hd_outcome outcome = move_on(w, 0, step);
    if (goes_on(outcome) && outcome.thread_instructions) {
        w->block->at_barrier |= w->bit;
        outcome.events |= HD_WAITS | try_barrier(w->block, step);
    }
    return outcome;
}

static hd_outcome fence(hd_warp *warp, const hd_op *op, hd_step *step)
{
    replayed_warp *w = (replayed_warp *)warp;
    return move_on(w, head(w)->lanes ? ((const hd_sass *)op)->fence : 0, step);
}

static hd_outcome access_memory(hd_warp *warp, const hd_op *op, hd_step *step)
{
    replayed_warp *w = (replayed_warp *)warp;
    if (!(head(w)->lanes & ((const hd_sass *)op)->address_lanes))
        return move_on(w, 0, step);
    hd_record_access(head(w), &w->view, step->access);
    return move_on(w, HD_ACCESSED, step);
}

static hd_outcome copy(hd_warp *warp, const hd_op *op, hd_step *step)
{
    ((replayed_warp *)warp)->copies.issued++;
    return access_memory(warp, op, step);
}

static hd_outcome commit(hd_warp *warp, const hd_op *op, hd_step *step)
{
    replayed_warp *w = (replayed_warp *)warp;
    if (head(w)->lanes)
        w->copies.group_end[w->copies.groups++ % GROUPS] = w->copies.issued;
    return compute(warp, op, step);
}

hd_trace_step *const hd_trace_steps[HD_SASS_ROLES] = {
    [HD_SASS_COMPUTE] = compute, [HD_SASS_BRANCH] = branch,        [HD_SASS_BARRIER] = barrier,
    [HD_SASS_FENCE] = fence,     [HD_SASS_ACCESS] = access_memory, [HD_SASS_COPY] = copy,
    [HD_SASS_COMMIT] = commit,   [HD_SASS_AWAIT] = compute,
};

/* ---- Blocks */

static hd_outcome end_at_once(hd_warp *warp, const hd_op *op, hd_step *step)
{
    (void)op;
    return (hd_outcome){leave((replayed_warp *)warp, step), 0};
}

static hd_outcome report_failure(hd_warp *warp, const hd_op *op, hd_step *step)
{
    (void)op;
    *step->report = ((replayed_warp *)warp)->block->reader->failure;
    return (hd_outcome){HD_FAULTED, 0};
}

#define LONE_OP(function)                                                                \
    {                                                                                    \
        .step = (function), .result = HD_NO_RESULT, .cost = HD_COST_CONTROL, .count = 1, \
        .chain = 1                                                                       \
    }
static const hd_op empty_warp = LONE_OP(end_at_once), unreadable_warp = LONE_OP(report_failure);

/* The kernel is the start of its reader, which changes as the launch goes on. */
static hd_trace_reader *reader_of(const hd_launch *launch)
{
    return (hd_trace_reader *)launch->kernel;
}

static size_t block_bytes(const hd_launch *launch)
{
    return sizeof(block) + reader_of(launch)->warps * sizeof(replayed_warp);
}

static hd_address_view view_of(const hd_launch *launch, const hd_placement *placement, size_t warp)
{
    const hd_trace_header *header = &reader_of(launch)->header;
    uint64_t slot = (uint64_t)placement->sm * placement->warp_slots + placement->slot[warp];
    return (hd_address_view){
        .shared_window = header->shared_window,
        .local_window = header->local_window,
        .local_base = HD_LOCAL_BASE + slot * sizeof(uint32_t) * HD_LANES,
        .local_stride = hd_local_stride(placement->sms, placement->warp_slots),
        .local_mask = UINT32_MAX >> __builtin_clz(launch->local_bytes) >> 1,
    };
}

static void start_block(void *storage, const hd_launch *launch, const hd_placement *placement,
                        hd_warp **warps)
{
    block *b = storage;
    hd_recorded_block recorded;
    b->reader = reader_of(launch);
    bool has_tapes = hd_trace_take_block(b->reader, placement->index, &recorded);
    b->running = (uint32_t)hd_low_bits(b->reader->warps);
    b->at_barrier = 0;
    for (size_t i = 0; i < b->reader->warps; i++) {
        replayed_warp *w = &b->warps[i];
        warps[i] = &w->warp;
        w->warp.op = has_tapes ? &empty_warp : &unreadable_warp;
        w->tape = has_tapes ? recorded.tapes[i] : (hd_tape){0};
        w->block = b;
        w->bit = (uint32_t)hd_bit(i);
        w->view = view_of(launch, placement, i);
        w->copies.issued = w->copies.groups = 0;
        if (w->tape.at != w->tape.end)
            offer_head(w);
    }
}

static void end_block(void *storage)
{
    block *b = storage;
    for (size_t i = 0; i < b->reader->warps; i++)
        hd_tape_free(&b->warps[i].tape, &b->reader->spool);
}

/* A trace has no use for loaded values. */
static void complete(hd_warp *warp, const hd_op *op, hd_lanes lanes, const uint8_t *data)
{
    (void)warp, (void)op, (void)lanes, (void)data;
}

static void describe(const hd_warp *warp, hd_error *report)
{
    const replayed_warp *w = (const replayed_warp *)warp;
    hd_error_append(report, "%s", w->block->reader->path);
    if (w->tape.at != w->tape.end)
        hd_error_append(report, ", before PC %04x", head(w)->sass->pc);
    if (w->block->at_barrier & w->bit)
        hd_error_append(report, ", at a barrier");
}

static uint32_t count_ops(const hd_kernel *kernel)
{
    hd_trace_reader *reader = (hd_trace_reader *)kernel;
    pthread_mutex_lock(&reader->lock);
    size_t count = reader->instructions.listed.count + 1;
    pthread_mutex_unlock(&reader->lock);
    return (uint32_t)count;
}

static hd_op_place locate(const hd_kernel *kernel, uint32_t index)
{
    if (!index)
        return (hd_op_place){.op = &empty_warp};
    const hd_sass *sass = ((const hd_trace_reader *)kernel)->instructions.listed.items[index - 1];
    return (hd_op_place){.op = &sass->op, .text = sass->text, .pc = sass->pc};
}

static hd_position position(const hd_warp *warp)
{
    const replayed_warp *w = (const replayed_warp *)warp;
    return w->tape.at == w->tape.end ? (hd_position){0}
                                     : (hd_position){head(w)->sass->pc, head(w)->lanes};
}

const hd_source hd_trace_source = {
    .block_bytes = block_bytes,
    .start_block = start_block,
    .end_block = end_block,
    .complete = complete,
    .describe = describe,
    .count_ops = count_ops,
    .locate = locate,
    .position = position,
};
