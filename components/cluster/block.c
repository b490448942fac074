#include "components/cluster/block.h"

#include <inttypes.h>
#include <string.h>

enum { INSTRUCTION_GRID = 256 };

bool hd_residents_init(hd_residents *residents, const hd_sm_setup *setup, hd_arena *arena)
{
    residents->setup = *setup;
    residents->arena = arena;
    residents->blocks = hd_arena_alloc(arena, HD_MAX_BLOCKS, sizeof *residents->blocks);
    residents->notice = hd_arena_alloc(arena, 1, sizeof *residents->notice);
    residents->posted = hd_arena_alloc(arena, 1, sizeof *residents->posted);
    return residents->blocks && residents->notice && residents->posted;
}

void hd_residents_release(hd_residents *residents)
{
    HD_EACH_BIT(index, residents->used_blocks)
        residents->blocks[index].source->end_block(residents->blocks[index].storage);
}

/* Allocates only when a larger kernel comes. What another launch left is cleared, so that a program
 * that reads what it never wrote cannot see the host's addresses. */
static bool prepare_storage(hd_arena *arena, hd_block *block, const hd_launch *launch, size_t bytes)
{
    if (bytes > block->capacity) {
        /* Room for a variant of the kernel, and growth that bounds what is left behind. */
        size_t capacity = hd_max(bytes + bytes / 64, block->capacity + block->capacity / 2);
        void *larger = hd_arena_alloc_dense(arena, 1, capacity);
        if (!larger)
            return false;
        block->storage = larger;
        block->capacity = capacity;
    } else if (block->storage_launch != launch->id) {
        memset(block->storage, 0, bytes);
    }
    block->storage_launch = launch->id;
    return true;
}

hd_block *hd_start_block(hd_residents *residents, const hd_dispatch *dispatch, hd_warp **warps,
                         size_t extra_bytes, void **extra)
{
    const hd_launch *launch = dispatch->launch;
    const hd_source *source = launch->kernel->source;
    unsigned index = hd_lowest_bit(~residents->used_blocks);
    hd_block *block = &residents->blocks[index];
    size_t own_bytes = hd_round_up(source->block_bytes(launch), HD_HOST_LINE);
    if (!prepare_storage(residents->arena, block, launch,
                         own_bytes + hd_round_up(extra_bytes, HD_HOST_LINE))) {
        (void)hd_fail_no_memory(residents->notice);
        residents->faulted = true;
        return NULL;
    }
    *extra = (char *)block->storage + own_bytes;

    block->launch = launch;
    block->source = source;
    block->account = dispatch->account;
    block->placement = (hd_placement){.index = dispatch->index,
                                      .sm = residents->setup.index,
                                      .sms = residents->setup.sms,
                                      .warp_slots = residents->setup.warp_slots};
    block->slots = 0;
    for (uint32_t i = 0; i < hd_warps_in_block(launch); i++) {
        block->placement.slot[i] = (uint8_t)hd_lowest_bit(~(residents->used_slots | block->slots));
        block->slots |= hd_bit(block->placement.slot[i]);
    }
    block->running = block->slots;
    residents->used_slots |= block->slots;
    residents->used_blocks |= hd_bit(index);
    hd_journal_begin(residents->setup.journal, index, launch, dispatch->index);
    source->start_block(block->storage, launch, &block->placement, warps);
    return block;
}

void hd_report_blocks(hd_residents *residents, hd_out *to_distributor)
{
    hd_posted_stores *posted = residents->posted;
    while (residents->drained_count && hd_can_send(to_distributor))
        *(hd_sm_report *)hd_send(to_distributor) = (hd_sm_report){
            .sm = residents->setup.index, .drained = posted->drained[--residents->drained_count]};
    while (residents->ended_blocks && hd_can_send(to_distributor)) {
        unsigned index = hd_lowest_bit(residents->ended_blocks);
        hd_block *block = &residents->blocks[index];
        bool *is_awaited = &posted->by_account[block->account].is_awaited;
        bool drains = posted->by_account[block->account].count && !*is_awaited;
        *is_awaited |= drains;
        *(hd_sm_report *)hd_send(to_distributor) = (hd_sm_report){
            .sm = residents->setup.index, .finished = block->account, .drains = drains};
        block->source->end_block(block->storage);
        hd_journal_end(residents->setup.journal, index);
        block->launch = NULL;
        residents->used_slots &= ~block->slots;
        residents->used_blocks &= ~hd_bit(index);
        residents->ended_blocks &= ~hd_bit(index);
    }
}

hd_cycle hd_report_instructions(hd_residents *residents, hd_out *to_distributor,
                                uint64_t thread_instructions, hd_cycle now)
{
    uint64_t unreported = thread_instructions - residents->instructions_reported;
    if (!residents->setup.reports_instructions || !unreported)
        return HD_NEVER;
    if (now % INSTRUCTION_GRID || !hd_can_send(to_distributor))
        return hd_round_up(now + 1, INSTRUCTION_GRID);
    *(hd_sm_report *)hd_send(to_distributor) =
        (hd_sm_report){.sm = residents->setup.index, .thread_instructions = unreported};
    residents->instructions_reported = thread_instructions;
    return HD_NEVER;
}

void hd_report_warning(hd_residents *residents, hd_out *to_host, const hd_op *op)
{
    for (size_t i = 0; i < HD_REMEMBERED_WARNINGS; i++)
        if (residents->warned[i] == op)
            return;
    if (!hd_can_send(to_host))
        return; /* a warning must not cost time, and the port is full of others */
    residents->warned[residents->warnings++ % HD_REMEMBERED_WARNINGS] = op;
    hd_notice *notice = hd_send(to_host);
    *notice = *residents->notice;
    notice->status = HD_OK;
}

void hd_report_fault(hd_residents *residents, hd_out *to_host)
{
    if (residents->fault_reported || !hd_can_send(to_host))
        return;
    *(hd_notice *)hd_send(to_host) = *residents->notice;
    residents->fault_reported = true;
}

void hd_request_service(hd_out *to_host, const hd_block *block, hd_warp *warp, uint64_t slot)
{
    if (hd_can_send(to_host))
        *(hd_service_request *)hd_send(to_host) =
            (hd_service_request){warp, block->placement.sm, (uint32_t)slot, block->account};
}

void hd_describe_warp(const hd_block *block, const hd_warp *warp, uint64_t slot, hd_error *report)
{
    hd_error_append(report, "\n  sm%" PRIu32 ": kernel %s, block %" PRIu64 ", warp %u: ",
                    block->placement.sm, block->launch->kernel->name, block->placement.index,
                    hd_count_bits(block->slots & hd_low_bits(slot)));
    block->source->describe(warp, report);
}
