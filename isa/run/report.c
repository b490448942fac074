/* The text of faults and warnings. */
#include "isa/run/paths.h"

#include <stdarg.h>
#include <stdio.h>

static void append_origin(const hd_ptx *ptx, const hd_origin *origin, hd_error *report)
{
    const char *path = hd_origin_path(ptx, origin);
    if (path)
        hd_error_append(report, " (from %s:%u)", path, origin->line);
}

HD_PRINTF(6, 0)
static void write_report(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane,
                         hd_error *report, hd_status status, const char *format, va_list arguments)
{
    const hd_block *block = hd_block_of(warp);
    const hd_program *program = hd_program_of(block);
    hd_dim thread = hd_point_at(block->launch->block, hd_paths_of(warp)->index * HD_LANES + lane);
    char cause[1024];
    vsnprintf(cause, sizeof cause, format, arguments);
    hd_error_set(report, status,
                 "%s:%u: kernel %.1500s, block (%u, %u, %u), thread (%u, %u, %u): %s",
                 program->ptx->name, op->base.line, program->base.name, block->id.x, block->id.y,
                 block->id.z, thread.x, thread.y, thread.z, cause);
    append_origin(program->ptx, op->origin, report);
}

uint32_t hd_fault(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane, hd_step *step,
                  hd_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    write_report(warp, op, lane, step->report, status, format, arguments);
    va_end(arguments);
    return HD_FAULTED;
}

uint32_t hd_warn(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane, hd_step *step,
                 hd_status status, const char *format, ...)
{
    if (step->warned == (uintptr_t)op)
        return 0;
    step->warned = (uintptr_t)op;
    va_list arguments;
    va_start(arguments, format);
    write_report(warp, op, lane, step->report, status, format, arguments);
    va_end(arguments);
    return HD_WARNED;
}

uint32_t hd_fault_no_memory(const hd_warp_state *warp, const hd_instruction *op, hd_step *step)
{
    return hd_fault(warp, op, hd_lowest_bit(warp->base.active), step, HD_ERROR_NO_MEMORY,
                    "the host is out of memory");
}

uint32_t hd_fault_partial_warp(const hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                               hd_step *step, const char *opcode)
{
    return hd_fault(warp, op, hd_lowest_bit(lanes), step, HD_ERROR_ILLEGAL_INSTRUCTION,
                    "%s needs all 32 lanes of a warp, but only lanes 0x%08x are here; check the "
                    "block's size and the branches around it",
                    opcode, lanes);
}

void hd_describe_ptx_warp(const hd_warp *base, hd_error *report)
{
    const hd_warp_state *warp = (const hd_warp_state *)base;
    const hd_block *block = hd_block_of(warp);
    const hd_ptx *ptx = hd_program_of(block)->ptx;
    const hd_instruction *op = (const hd_instruction *)base->op;
    if (!warp->base.live) {
        hd_error_append(report, "exited");
        return;
    }
    for (unsigned i = 0; i < HD_ALL_BARRIERS; i++) {
        const hd_barrier *barrier = &block->barriers[i];
        if (barrier->waiting >> hd_paths_of(warp)->index & 1) {
            const hd_instruction *at = hd_paths_of(warp)->last_barrier;
            hd_error_append(report, "%s:%u, at barrier %u%s, which %u of %u warps have reached",
                            ptx->name, at->base.line, i,
                            i == HD_SPARSE_BARRIER    ? " (sst's own)"
                            : i == HD_CLUSTER_BARRIER ? " (the cluster's)"
                                                      : "",
                            barrier->arrivals,
                            barrier->expected ? barrier->expected
                                              : hd_count_bits(block->live_warps));
            append_origin(ptx, at->origin, report);
            return;
        }
    }
    hd_error_append(report, "%s:%u", ptx->name, op->base.line);
    if (warp->base.active != warp->base.live)
        hd_error_append(report, ", running lanes 0x%08x of 0x%08x", warp->base.active,
                        warp->base.live);
    append_origin(ptx, op->origin, report);
}
