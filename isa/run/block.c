/* Lowered PTX as a source of operations: setting blocks up, and taking loads' results. */
#include "isa/run/copies.h"

static uint32_t reserved_shared_start(const hd_launch *launch)
{
    return (uint32_t)hd_round_up(launch->shared_bytes, HD_MAX_LANE_BYTES);
}

static uint32_t all_shared_bytes(const hd_launch *launch)
{
    return ((const hd_program *)launch->kernel)->has_reserved_shared
               ? reserved_shared_start(launch) + HD_RESERVED_SHARED_BYTES
               : launch->shared_bytes;
}

/* A special register that varies by launch at most. */
static uint64_t special_of(const hd_launch *launch, hd_special special, unsigned component)
{
    switch (special) {
    case HD_SPECIAL_NTID:
        return hd_component(launch->block, component);
    case HD_SPECIAL_NCTAID:
    case HD_SPECIAL_NCLUSTERID:
        return hd_component(launch->grid, component);
    case HD_SPECIAL_GRIDID:
        return launch->id;
    case HD_SPECIAL_WORKSPACE_HIGH:
        return launch->workspace >> 32;
    case HD_SPECIAL_WORKSPACE_LOW:
        return (uint32_t)launch->workspace;
    case HD_SPECIAL_TOTAL_SMEM_SIZE:
    case HD_SPECIAL_AGGR_SMEM_SIZE:
        return launch->shared_bytes;
    case HD_SPECIAL_DYNAMIC_SMEM_SIZE:
        return launch->shared_bytes - launch->kernel->shared_bytes;
    case HD_SPECIAL_RESERVED_BEGIN:
    case HD_SPECIAL_RESERVED_0:
        return reserved_shared_start(launch);
    case HD_SPECIAL_RESERVED_1:
        return reserved_shared_start(launch) + HD_RESERVED_SHARED_SECOND_OFFSET;
    case HD_SPECIAL_RESERVED_END:
        return reserved_shared_start(launch) + HD_RESERVED_SHARED_BYTES;
    case HD_SPECIAL_RESERVED_CAP:
        return HD_RESERVED_SHARED_BYTES;
    default:
        return 1; /* the extent of a cluster */
    }
}

static uint64_t value_of(const hd_launch *launch, hd_uniform uniform)
{
    if (!uniform.size)
        return special_of(launch, (hd_special)uniform.index, uniform.component);
    uint64_t value = 0, sign = (uint64_t)uniform.is_signed << (8 * uniform.size - 1);
    memcpy(&value, launch->arguments + uniform.index, uniform.size);
    return (value ^ sign) - sign;
}

static size_t first_paths_offset(const hd_launch *launch)
{
    const hd_program *program = (const hd_program *)launch->kernel;
    return program->shared_offset + hd_round_up(all_shared_bytes(launch), alignof(hd_paths));
}

static size_t warp_stride(const hd_launch *launch)
{
    return sizeof(hd_paths) + ((const hd_program *)launch->kernel)->warp_bytes;
}

static size_t block_bytes(const hd_launch *launch)
{
    return first_paths_offset(launch) +
           hd_div_ceil(hd_threads_of(launch), HD_LANES) * warp_stride(launch);
}

static hd_divisor divisor_of(uint32_t value)
{
    return (hd_divisor){value, (uint32_t)hd_div_ceil(hd_bit(HD_RECIPROCAL_BITS), value)};
}

/* What all blocks of a launch have in common, and so survives from one to the next. */
static void prepare_storage(hd_block *block, const hd_launch *launch)
{
    const hd_program *program = (const hd_program *)launch->kernel;
    *block = (hd_block){
        .launch = launch,
        .bounds = launch->bounds,
        .shared = (uint8_t *)block + program->shared_offset,
        .shared_bytes = all_shared_bytes(launch),
        .warp_count = (uint32_t)hd_div_ceil(hd_threads_of(launch), HD_LANES),
        .width = divisor_of(launch->block.x),
        .height = divisor_of(launch->block.y),
        .warps_offset = (uint32_t)(first_paths_offset(launch) + sizeof(hd_paths)),
        .warp_stride = (uint32_t)warp_stride(launch),
    };
    for (uint32_t i = 0; i < program->uniform_count; i++) {
        const hd_uniform_row *row = &program->uniforms[i];
        hd_fill_slot((char *)block + row->offset, row->file, value_of(launch, row->value));
    }
    for (uint32_t i = 0; i < block->warp_count; i++) {
        hd_warp_state *warp = hd_warp_at(block, i);
        warp->banks[HD_BANK_WARP] = (char *)warp;
        warp->banks[HD_BANK_BLOCK] = (char *)block;
        warp->banks[HD_BANK_KERNEL] = program->constants;
        hd_paths_of(warp)->index = i;
    }
}

static void start_block(void *storage, const hd_launch *launch, const hd_placement *placement,
                        hd_warp **warps)
{
    hd_block *block = storage;
    if (!block->launch)
        prepare_storage(block, launch);
    HD_EACH_BIT(number, block->used_barriers)
        block->barriers[number] = (hd_barrier){0};
    block->used_barriers = 0;
    if (hd_program_of(block)->has_reserved_shared)
        memset(block->shared + reserved_shared_start(launch), 0, HD_RESERVED_SHARED_BYTES);
    block->placement = *placement;
    block->id = hd_point_at(launch->grid, placement->index);
    block->live_warps = (uint32_t)hd_low_bits(block->warp_count);
    uint32_t threads = hd_threads_of(launch);
    for (uint32_t i = 0; i < block->warp_count; i++) {
        hd_warp_state *warp = hd_warp_at(block, i);
        hd_paths_start(warp, hd_program_of(block), (hd_lanes)hd_low_bits(threads - i * HD_LANES));
        warps[i] = &warp->base;
    }
}

static void end_block(void *storage)
{
    hd_block *block = storage;
    for (uint32_t i = 0; i < block->warp_count; i++)
        hd_paths_end(hd_warp_at(block, i));
}

static void complete(hd_warp *warp, const hd_op *base, hd_lanes lanes, const uint8_t *data)
{
    const hd_instruction *op = (const hd_instruction *)base;
    ((const hd_completion *)op->detail)->complete((hd_warp_state *)warp, op, lanes, data);
}

static uint32_t count_ops(const hd_kernel *kernel)
{
    return ((const hd_program *)kernel)->op_count;
}

/* The copies of an unrolled line count as being at different addresses. */
static hd_op_place locate(const hd_kernel *kernel, uint32_t index)
{
    const hd_program *program = (const hd_program *)kernel;
    const hd_instruction *op = &program->entry[index];
    const char *path = hd_origin_path(program->ptx, op->origin);
    return (hd_op_place){.op = &op->base,
                         .source_path = path,
                         .source_line = path ? op->origin->line : 0,
                         .pc = program->copies[index]};
}

static hd_position position(const hd_warp *warp)
{
    return (hd_position){warp->op->line, warp->active};
}

const hd_source hd_ptx_source = {block_bytes,          start_block, end_block, complete,
                                 hd_describe_ptx_warp, count_ops,   locate,    position,
                                 hd_land_copy};
