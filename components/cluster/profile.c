/* The profile's storage, and its counts of memory traffic. */
#include "components/cluster/sm_profile.h"

#include <stdlib.h>

bool hd_launch_profile_reach(hd_launch_profile *profile, uint32_t op_count)
{
    if (op_count <= profile->op_count)
        return true;
    hd_op_profile *ops = reallocarray(profile->ops, op_count, sizeof *ops);
    if (!ops)
        return false;
    memset(ops + profile->op_count, 0, (op_count - profile->op_count) * sizeof *ops);
    profile->ops = ops;
    profile->op_count = op_count;
    return true;
}

static bool add_op(hd_op_profile *sum, const hd_op_profile *part)
{
#define ADD(name, ...) sum->name += part->name;
    HD_LINE_COUNTS(ADD)
#undef ADD
    if (!part->latencies)
        return true;
    if (!sum->latencies)
        sum->latencies = calloc(HD_LATENCY_BINS, sizeof *sum->latencies);
    for (size_t i = 0; sum->latencies && i < HD_LATENCY_BINS; i++)
        sum->latencies[i] += part->latencies[i];
    return sum->latencies;
}

bool hd_launch_profile_add(hd_launch_profile *sum, const hd_launch_profile *part)
{
    bool ok = hd_launch_profile_reach(sum, part->op_count);
    for (size_t i = 0; ok && i < part->op_count; i++)
        ok = add_op(&sum->ops[i], &part->ops[i]);
    sum->no_warp += part->no_warp;
    return ok;
}

void hd_launch_profile_clear(hd_launch_profile *profile)
{
    for (size_t i = 0; i < profile->op_count; i++)
        free(profile->ops[i].latencies);
    free(profile->ops);
    *profile = (hd_launch_profile){0};
}

bool hd_sm_start_profile(hd_component *sm, hd_launch_profile *launches)
{
    sm_state *s = (sm_state *)sm;
    s->profile = hd_arena_alloc(s->residents.arena, 1, sizeof *s->profile);
    if (s->profile)
        s->profile->launches = launches;
    return s->profile;
}

void hd_profile_release(sm_state *s)
{
    for (size_t slot = 0; slot < HD_MAX_WARPS; slot++)
        free(s->profile->warps[slot].shared_results);
}

void hd_profile_no_memory(sm_state *s)
{
    (void)hd_fail_no_memory(s->residents.notice);
    s->residents.faulted = true;
}

static void add_user(pipe_history *pipe, op_delay user)
{
    pipe->users[pipe->count++ % PIPE_HISTORY] = user;
}

static inline void join_shared_pipe(sm_state *s, uint64_t slot, const hd_op *op)
{
    op_delay delay = hd_delay_by(s, slot, op, hd_pipe_room_at(s));
    add_user(&s->profile->shared_pipe, delay);

    warp_waits *waits = &s->profile->warps[slot];
    op_delay *results = waits->shared_results;
    delay.until = s->warps[slot].scoreboard[op->result];
    waits->plain_from = hd_max(waits->plain_from, delay.until);
    results[op->result] = delay;
    for (const uint16_t *entry = op->more_results; entry && *entry; entry++)
        results[*entry] = delay;
}

void hd_profile_shuffle(sm_state *s, uint64_t slot, const hd_op *op)
{
    join_shared_pipe(s, slot, op);
}

void hd_profile_shared(sm_state *s, uint64_t slot, const hd_op *op, uint64_t conflicts)
{
    hd_op_profile *profile = hd_profile_of(s, slot, op);
    profile->shared_accesses++;
    profile->bank_conflicts += conflicts;
    join_shared_pipe(s, slot, op);
}

void hd_profile_request(sm_state *s, const sm_queued *entry, const hd_header *request)
{
    hd_op_profile *profile = hd_profile_of(s, entry->slot, entry->op);
    profile->requests++;
    profile->sectors += hd_count_bits(request->sectors);
}

void hd_profile_sent(sm_state *s, const sm_queued *entry)
{
    hd_op_profile *profile = hd_profile_of(s, entry->slot, entry->op);
    const hd_access *access = &entry->access;
    profile->accesses++;
    profile->ideal_sectors +=
        hd_div_ceil((uint64_t)hd_count_bits(access->lanes) * access->size, HD_SECTOR);
    add_user(&s->profile->memory_pipe, hd_delay_by(s, entry->slot, entry->op, s->lsu.free_at));
    add_user(&s->profile->shared_pipe, hd_delay_by(s, entry->slot, entry->op, hd_pipe_room_at(s)));
    if (hd_is_queue_full(s))
        s->profile->queue_full_until = s->component.now;
}

static void count_latency(sm_state *s, hd_op_profile *profile, uint64_t cycles)
{
    profile->loads++;
    profile->load_cycles += cycles;
    if (!profile->latencies)
        profile->latencies = calloc(HD_LATENCY_BINS, sizeof *profile->latencies);
    if (profile->latencies)
        profile->latencies[hd_latency_bin(cycles)]++;
    else
        hd_profile_no_memory(s);
}

void hd_profile_response(sm_state *s, const sm_flight *flight, const hd_header *response)
{
    hd_op_profile *profile = &s->profile->launches[flight->account].ops[flight->op->index];
    unsigned sectors = hd_count_bits(response->sectors), outcome = response->l1_outcome;
    if (outcome == HD_L1_HIT)
        profile->l1_hits += sectors;
    else if (outcome != HD_L1_PASSED && response->kind == HD_PACKET_DATA)
        profile->l1_misses += sectors;
    if (outcome == HD_L1_PASSED || outcome == HD_L1_MISSED) {
        profile->l2_hits += sectors - hd_count_bits(response->l2_missed);
        profile->l2_misses += hd_count_bits(response->l2_missed);
    }
    if (!flight->missing && hd_returns_data(flight->kind))
        count_latency(s, profile, s->component.now + flight->passes_after - flight->issued);
}
