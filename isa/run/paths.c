#include "isa/run/paths.h"

#include <inttypes.h>
#include <stdlib.h>

/* Giving way costs convergence, so a loop that cannot be waiting for anyone may run very long. */
enum { PATIENCE = 1 << 16, POLLS_BEFORE_YIELD = 32, POLL = PATIENCE / POLLS_BEFORE_YIELD };

static hd_join *innermost(const hd_paths *paths, hd_lanes lanes)
{
    for (uint32_t i = paths->join_count; i-- > 0;)
        if (paths->joins[i].lanes & lanes)
            return &paths->joins[i];
    return NULL;
}

static const hd_instruction *rejoin_of(const hd_paths *paths, hd_lanes lanes)
{
    const hd_join *join = innermost(paths, lanes);
    return join && !join->is_call ? join->op : NULL;
}

static __attribute__((cold)) bool grow_joins(hd_paths *paths)
{
    hd_join *larger = calloc(2 * (size_t)paths->join_capacity, sizeof *larger);
    if (!larger)
        return false;
    memcpy(larger, paths->joins, paths->join_count * sizeof *larger);
    if (paths->joins != paths->inline_joins)
        free(paths->joins);
    paths->joins = larger;
    paths->join_capacity *= 2;
    return true;
}

/* NULL if the host is out of memory. */
static inline hd_join *push_join(hd_paths *paths, const hd_instruction *op, hd_lanes lanes)
{
    if (paths->join_count == paths->join_capacity && !grow_joins(paths))
        return NULL;
    hd_join *join = &paths->joins[paths->join_count++];
    *join = (hd_join){.op = op, .lanes = lanes};
    return join;
}

static void remove_join(hd_paths *paths, hd_join *join)
{
    if (join->saved)
        free(join->saved);
    for (const hd_join *last = &paths->joins[--paths->join_count]; join < last; join++)
        join[0] = join[1];
}

void hd_unpark(hd_paths *paths, hd_lanes lanes)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < paths->parked_count; i++)
        if (paths->parked[i].lanes &= ~lanes)
            paths->parked[kept++] = paths->parked[i];
    paths->parked_count = kept;
}

static void make_ready(hd_paths *paths, const hd_instruction *op, hd_lanes lanes)
{
    for (uint32_t i = 0; i < paths->parked_count; i++) {
        hd_path *path = &paths->parked[i];
        if (path->op == op && path->state == HD_READY &&
            innermost(paths, path->lanes) == innermost(paths, lanes)) {
            path->lanes |= lanes;
            return;
        }
    }
    paths->parked[paths->parked_count++] = (hd_path){op, lanes, HD_READY};
}

/* Lets the lanes that have arrived go on, whether or not others are still to come. */
static void release(hd_warp_state *warp, hd_join *join)
{
    const hd_instruction *op = join->op;
    hd_lanes lanes = join->arrived;
    join->arrived = 0;
    if (!(join->lanes &= ~lanes))
        remove_join(hd_paths_of(warp), join);
    hd_place_lanes(warp, op, lanes);
}

static void arrive(hd_warp_state *warp, hd_join *join, hd_lanes lanes)
{
    if ((join->arrived |= lanes) == join->lanes)
        release(warp, join);
}

void hd_place_lanes(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes)
{
    if (!lanes)
        return;
    hd_join *join = innermost(hd_paths_of(warp), lanes);
    if (join && join->op == op && !join->is_call)
        arrive(warp, join, lanes);
    else
        make_ready(hd_paths_of(warp), op, lanes);
}

static void run(hd_warp_state *warp, uint32_t index)
{
    hd_paths *paths = hd_paths_of(warp);
    hd_path *path = &paths->parked[index];
    warp->base.op = &path->op->base;
    warp->base.active = path->lanes;
    warp->rejoin = rejoin_of(paths, path->lanes);
    paths->starved &= ~path->lanes;
    for (const hd_path *last = &paths->parked[--paths->parked_count]; path < last; path++)
        path[0] = path[1];
}

static bool run_newest(hd_warp_state *warp)
{
    const hd_paths *paths = hd_paths_of(warp);
    for (uint32_t i = paths->parked_count; i-- > 0;) {
        if (paths->parked[i].state == HD_READY) {
            run(warp, i);
            return true;
        }
    }
    return false;
}

/* Opens the innermost join at which any of `lanes` wait. False if there is none. */
static bool release_any(hd_warp_state *warp, hd_lanes lanes)
{
    const hd_paths *paths = hd_paths_of(warp);
    for (uint32_t i = paths->join_count; i-- > 0;) {
        if (paths->joins[i].arrived & lanes) {
            release(warp, &paths->joins[i]);
            return true;
        }
    }
    return false;
}

hd_lanes hd_lanes_at_barrier(const hd_paths *paths)
{
    hd_lanes lanes = 0;
    for (uint32_t i = 0; i < paths->parked_count; i++)
        lanes |= paths->parked[i].state == HD_AT_BARRIER ? paths->parked[i].lanes : 0;
    return lanes;
}

/* Every live lane has come to the barrier, so the warp arrives there as a whole. */
static uint32_t pass_barrier(hd_warp_state *warp, hd_step *step)
{
    hd_paths *paths = hd_paths_of(warp);
    while (paths->parked_count && paths->parked[0].state == HD_AT_BARRIER) {
        hd_path path = paths->parked[0];
        hd_unpark(paths, path.lanes);
        hd_place_lanes(warp, path.op + 1, path.lanes);
    }
    run_newest(warp);
    return hd_barrier_arrive(warp, &paths->arrival, step);
}

/* No path is ready: some lanes are parked, and wait for lanes that are not coming by themselves. */
static uint32_t unblock(hd_warp_state *warp, hd_step *step)
{
    const hd_paths *paths = hd_paths_of(warp);
    hd_lanes at_barrier = hd_lanes_at_barrier(paths);
    if (at_barrier == warp->base.live)
        return pass_barrier(warp, step);
    hd_lanes awaited = at_barrier ? HD_ALL_LANES : hd_awaited_lanes(warp);
    while (!run_newest(warp)) {
        if (release_any(warp, awaited))
            continue;
        const hd_path *stuck = paths->parked;
        while (stuck->state != HD_AT_MEETING)
            stuck++;
        return hd_fault(warp, stuck->op, hd_lowest_bit(stuck->lanes), step, HD_ERROR_DEADLOCK,
                        "deadlock: it waits for lanes of its member mask that wait elsewhere; "
                        "every lane in the mask must reach this instruction with the same mask");
    }
    return 0;
}

/* The active lanes have all been put somewhere. Picks the path that runs next. */
static uint32_t resume(hd_warp_state *warp, const hd_instruction *next, hd_step *step)
{
    uint32_t events = run_newest(warp) ? 0 : unblock(warp, step);
    return warp->base.op == &next->base ? events : events | HD_JUMPED;
}

/* The usual end of a branch: the running path is the last to come, and no other is parked. */
static bool close_join(hd_warp_state *warp)
{
    hd_paths *paths = hd_paths_of(warp);
    const hd_join *join = &paths->joins[paths->join_count - 1];
    if (paths->parked_count || (join->arrived | warp->base.active) != join->lanes)
        return false;
    const hd_join *outer = paths->join_count > 1 ? join - 1 : NULL;
    if (outer && (outer->op == join->op || !(outer->lanes & join->lanes)))
        return false;
    warp->base.active = join->lanes;
    warp->rejoin = outer && !outer->is_call ? outer->op : NULL;
    paths->starved &= ~join->lanes;
    paths->join_count--;
    return true;
}

hd_outcome hd_rejoin(hd_warp_state *warp, hd_outcome outcome, hd_step *step)
{
    __builtin_prefetch(hd_paths_of(warp)->inline_joins);
    if (close_join(warp))
        return outcome;
    hd_place_lanes(warp, warp->rejoin, warp->base.active);
    outcome.events |= resume(warp, warp->rejoin, step);
    return outcome;
}

static bool open_branch(hd_warp_state *warp, const hd_instruction *op)
{
    return !op->offset || op + op->offset == warp->rejoin ||
           push_join(hd_paths_of(warp), op + op->offset, warp->base.active);
}

uint32_t hd_branch(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step)
{
    __builtin_prefetch(hd_paths_of(warp)->inline_joins); /* both lines then miss together */
    if (!open_branch(warp, op))
        return hd_fault_no_memory(warp, op, step);
    hd_place_lanes(warp, op->detail, lanes);
    hd_place_lanes(warp, op + 1, warp->base.active & ~lanes);
    return resume(warp, op + 1, step);
}

static size_t bytes_of(const hd_targets *targets, unsigned file)
{
    return targets->saved[file].count * hd_slot_bytes((hd_file)file);
}

static char *save_registers(const hd_warp_state *warp, const hd_targets *targets)
{
    size_t bytes = 1;
    for (unsigned file = 0; file < HD_FILES; file++)
        bytes += bytes_of(targets, file);
    char *saved = malloc(bytes), *next = saved;
    for (unsigned file = 0; saved && file < HD_FILES; file++)
        next = mempcpy(next, (const char *)warp + targets->saved[file].offset,
                       bytes_of(targets, file));
    return saved;
}

static void restore_registers(hd_warp_state *warp, const hd_join *call, hd_lanes lanes)
{
    const hd_targets *targets = call->op[-1].detail;
    const char *from = call->saved;
    for (unsigned file = 0; file < HD_FILES; file++) {
        size_t slot_bytes = hd_slot_bytes((hd_file)file), lane_bytes = slot_bytes / HD_LANES;
        char *to = (char *)warp + targets->saved[file].offset;
        for (const char *end = from + bytes_of(targets, file); from < end;
             from += slot_bytes, to += slot_bytes) {
            if (file == HD_PREDICATES)
                *(hd_lanes *)to ^= (*(hd_lanes *)to ^ *(const hd_lanes *)from) & lanes;
            else if (lanes == HD_ALL_LANES)
                memcpy(to, from, slot_bytes);
            else
                HD_EACH_BIT(lane, lanes)
                    memcpy(to + lane * lane_bytes, from + lane * lane_bytes, lane_bytes);
        }
    }
}

static bool open_call(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes)
{
    const hd_targets *targets = op->detail;
    hd_join *call = push_join(hd_paths_of(warp), op + 1, warp->base.active);
    if (!call)
        return false;
    call->arrived = warp->base.active & ~lanes;
    call->is_call = true;
    return !targets->saves || (call->saved = save_registers(warp, targets));
}

static const hd_instruction *find_target(const hd_targets *targets, uint64_t key)
{
    if (key < targets->count && targets->items[key].key == key)
        return targets->items[key].op;
    for (uint32_t i = 0; i < targets->count; i++)
        if (targets->items[i].key == key)
            return targets->items[i].op;
    return NULL;
}

uint32_t hd_dispatch(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                     const hd_row64 *keys, bool is_call, hd_step *step)
{
    if (!(is_call ? open_call(warp, op, lanes) : open_branch(warp, op)))
        return hd_fault_no_memory(warp, op, step);
    if (!is_call)
        hd_place_lanes(warp, op + 1, warp->base.active & ~lanes);
    while (lanes) {
        uint64_t key = keys->u[hd_lowest_bit(lanes)];
        const hd_instruction *target = find_target(op->detail, key);
        if (!target)
            return hd_fault(warp, op, hd_lowest_bit(lanes), step, HD_ERROR_ILLEGAL_INSTRUCTION,
                            is_call ? "call to 0x%" PRIx64 ", which is no function of this module "
                                      "with these parameters; check the function pointer"
                                    : "brx.idx has no target number %" PRIu64 "; check the index",
                            key);
        hd_lanes same = 0;
        HD_EACH_LANE(i)
            same |= (hd_lanes)(keys->u[i] == key) << i;
        hd_place_lanes(warp, target, same & lanes);
        lanes &= ~same;
    }
    return resume(warp, op + 1, step);
}

/* Takes lanes out of their joins from the inside outward: all of them, or up to their call. */
static void leave_joins(hd_warp_state *warp, hd_lanes lanes, bool stops_at_call)
{
    hd_paths *paths = hd_paths_of(warp);
    for (hd_join *join; (join = innermost(paths, lanes)) && !(stops_at_call && join->is_call);)
        if (!(join->lanes &= ~lanes))
            remove_join(paths, join);
    for (uint32_t i = paths->join_count; i-- > 0;)
        if (i < paths->join_count && paths->joins[i].arrived == paths->joins[i].lanes)
            release(warp, &paths->joins[i]);
}

uint32_t hd_return(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step)
{
    hd_place_lanes(warp, op + 1, warp->base.active & ~lanes);
    leave_joins(warp, lanes, true);
    hd_join *call = innermost(hd_paths_of(warp), lanes);
    if (call->saved)
        restore_registers(warp, call, lanes);
    arrive(warp, call, lanes);
    return resume(warp, op + 1, step);
}

uint32_t hd_exit(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_step *step)
{
    if (!(warp->base.live &= ~lanes))
        return hd_warp_exit(warp, step);
    hd_place_lanes(warp, op + 1, warp->base.active & ~lanes);
    leave_joins(warp, lanes, false);
    uint32_t events = hd_hold_meetings(warp, step);
    return events | resume(warp, op + 1, step);
}

uint32_t hd_park(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes, hd_path_state state,
                 hd_step *step)
{
    hd_paths *paths = hd_paths_of(warp);
    paths->parked[paths->parked_count++] = (hd_path){op, lanes, state};
    hd_place_lanes(warp, op + 1, warp->base.active & ~lanes);
    uint32_t events = hd_hold_meetings(warp, step);
    return events | resume(warp, op + 1, step);
}

void hd_note_iteration(hd_warp_state *warp, hd_loop loop)
{
    hd_paths *paths = hd_paths_of(warp);
    hd_lanes starved = paths->starved & warp->base.live;
    paths->waited += loop == HD_POLLING_LOOP ? POLL : 1;
    if (starved && paths->waited < PATIENCE)
        return;
    if (starved) {
        while (release_any(warp, starved))
            continue;
        make_ready(paths, (const hd_instruction *)warp->base.op, warp->base.active);
        uint32_t oldest = 0;
        while (paths->parked[oldest].state != HD_READY)
            oldest++;
        run(warp, oldest);
    }
    paths->starved = warp->base.live & ~warp->base.active;
    /* Lanes that have been seen to wait for each other take turns at every poll. */
    paths->waited = starved && loop == HD_POLLING_LOOP ? PATIENCE - POLL : 0;
}

void hd_paths_start(hd_warp_state *warp, const hd_program *program, hd_lanes lanes)
{
    hd_paths *paths = hd_paths_of(warp);
    paths->joins = paths->inline_joins;
    paths->join_capacity = HD_INLINE_JOINS;
    paths->join_count = paths->parked_count = paths->starved = paths->waited = 0;
    if (program->exit)
        (void)push_join(paths, program->exit, lanes);
    warp->base.op = &program->entry->base;
    warp->rejoin = program->exit;
    warp->base.active = warp->base.live = lanes;
}

void hd_paths_end(hd_warp_state *warp)
{
    hd_paths *paths = hd_paths_of(warp);
    while (paths->join_count)
        remove_join(paths, &paths->joins[paths->join_count - 1]);
    if (paths->joins != paths->inline_joins)
        free(paths->joins);
    paths->joins = NULL;
    if (paths->copies)
        free(paths->copies);
    paths->copies = NULL;
}
