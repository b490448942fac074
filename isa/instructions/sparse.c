/* sst, GPGPU-Sim's sparse store. isa/lower/sparse.c expands it into these operations and two
 * barriers; docs/adding-an-instruction.md walks through it.
 *
 * With N threads and n values that are not zero, the output is N + n words: the values in slot
 * order, zeros up to word N, and the values' slot numbers as floats. */
#include "isa/instructions/floats.h"
#include "isa/run/block.h"

#include <inttypes.h>

enum { WORD = sizeof(float) };

static uint32_t filled_count(const hd_block *block)
{
    uint32_t count = 0;
    for (uint32_t row = 0; row < block->warp_count; row++)
        count += hd_count_bits(block->sparse.filled[row]);
    return count;
}

/* The slot of value number `rank`, which must be below filled_count(). */
static uint32_t slot_of(const hd_sparse *sparse, uint32_t rank)
{
    uint32_t row = 0;
    while (rank >= hd_count_bits(sparse->filled[row]))
        rank -= hd_count_bits(sparse->filled[row++]);
    hd_lanes slots = sparse->filled[row];
    for (; rank; rank--)
        slots &= slots - 1;
    return row * HD_LANES + hd_lowest_bit(slots);
}

/* ---- Each thread puts its value in its slot ---- */

enum { BASE, SLOT, VALUE, ARRAY, ARRAY_BYTES }; /* operands */

static uint32_t check_operands(const hd_warp_state *warp, const hd_instruction *op, uint64_t lane,
                               hd_step *step)
{
    const hd_block *block = hd_block_of(warp);
    uint32_t slots = hd_threads_of(block->launch),
             bytes = hd_read32(warp, op, ARRAY_BYTES)->u[lane];
    uint64_t base = hd_read64(warp, op, BASE)->u[lane] + (uint64_t)op->offset;
    int32_t slot = hd_read32(warp, op, SLOT)->s[lane];
    if (!bytes) /* the array is dynamic */
        bytes = block->shared_bytes - block->sparse.array;
    if (bytes < slots * WORD)
        return hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_ADDRESS,
                        "the .sstarr array has %u bytes, but sst needs %u for a block of %u "
                        "threads; give it 4 bytes for each thread",
                        bytes, slots * WORD, slots);
    if ((uint32_t)slot >= slots)
        return hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_ADDRESS,
                        "sst to slot %d, but a block of %u threads has slots 0 to %u; check the "
                        "index",
                        slot, slots, slots - 1);
    if (base != block->sparse.base)
        return hd_fault(warp, op, lane, step, HD_ERROR_ILLEGAL_ADDRESS,
                        "sst to 0x%" PRIx64 ", but another thread gave 0x%" PRIx64
                        "; all threads of a block must give the same base",
                        base, block->sparse.base);
    return 0;
}

HD_EVENT_HANDLER(put)
{
    hd_block *block = hd_block_of(warp);
    hd_sparse *sparse = &block->sparse;
    if (!sparse->is_filling)
        *sparse = (hd_sparse){.is_filling = true,
                              .array = hd_read32(warp, op, ARRAY)->u[0],
                              .base = hd_read64(warp, op, BASE)->u[hd_lowest_bit(lanes)] +
                                      (uint64_t)op->offset};
    const hd_row32 *slots = hd_read32(warp, op, SLOT), *values = hd_read32(warp, op, VALUE);
    hd_access *access = hd_start_access(step, HD_STORE, HD_CACHE_ALL, WORD);
    HD_EACH_BIT(i, lanes) {
        if (check_operands(warp, op, i, step))
            return HD_FAULTED;
        uint32_t slot = slots->u[i];
        access->shared_offset[i] = sparse->array + slot * WORD;
        memcpy(block->shared + access->shared_offset[i], &values->u[i], WORD);
        hd_lanes *row = &sparse->filled[slot / HD_LANES], bit = 1U << slot % HD_LANES;
        *row = values->f[i] != 0 ? *row | bit : *row & ~bit;
    }
    access->shared_lanes = lanes;
    return HD_ACCESSED;
}

/* ---- Packing: each warp reads a row of 32 slots, and a prefix sum ranks the values ---- */

HD_EVENT_HANDLER(scan)
{
    hd_block *block = hd_block_of(warp);
    hd_access *access = hd_start_access(step, HD_LOAD, HD_CACHE_ALL, WORD);
    block->sparse.is_filling = false;
    HD_EACH_LANE(i) /* every row costs the same */
        access->shared_offset[i] = block->sparse.array + i * WORD;
    access->shared_lanes = (hd_lanes)hd_low_bits(hd_threads_of(block->launch));
    hd_write_word(warp, op, 0, lanes, filled_count(block));
    return HD_ACCESSED;
}

HD_HANDLER(last_position)
{
    const hd_row32 *count = hd_read32(warp, op, 1);
    hd_row32 d;
    HD_EACH_LANE(i)
        d.u[i] = count->u[i] - 1;
    hd_write32(warp, op, 0, lanes, &d);
}

HD_HANDLER(last_address)
{
    const hd_row32 *count = hd_read32(warp, op, 1);
    hd_row64 d;
    HD_EACH_LANE(i)
        d.u[i] = hd_block_of(warp)->sparse.base + WORD * ((uint64_t)count->u[i] - 1);
    hd_write64(warp, op, 0, lanes, &d);
}

/* ---- Storing ---- */

static uint32_t output_word(const hd_block *block, uint32_t index, uint32_t count)
{
    const hd_sparse *sparse = &block->sparse;
    uint32_t word = 0;
    if (index < count)
        memcpy(&word, block->shared + sparse->array + slot_of(sparse, index) * WORD, WORD);
    else if (index >= hd_threads_of(block->launch))
        word = hd_float_bits((float)slot_of(sparse, index - hd_threads_of(block->launch)));
    return word;
}

/* Each step stores the next 32 words that no warp has taken. The warp stays here until none are
 * left, so the output is whole even if some threads have exited. */
HD_CONTROL_HANDLER(drain)
{
    hd_block *block = hd_block_of(warp);
    hd_sparse *sparse = &block->sparse;
    const uint32_t count = filled_count(block), words = hd_threads_of(block->launch) + count;
    hd_access *access = hd_start_access(step, HD_STORE, HD_CACHE_ALL, WORD);
    hd_lanes stores = (hd_lanes)hd_low_bits(words - sparse->stored), served = 0;
    HD_EACH_BIT(i, stores) {
        uint32_t word = output_word(block, sparse->stored, count);
        memcpy(access->data + i * WORD, &word, WORD);
        access->address[i] = sparse->base + sparse->stored++ * WORD;
    }
    uint32_t events = hd_route(warp, op, stores, step, NULL, &served);
    return events & HD_FAULTED || sparse->stored < words ? events
                                                         : hd_advance(warp, op + 1, events, step);
}

static bool refine_drain(hd_decoding *decoding)
{
    decoding->op->choice[HD_ACCESS_SPACE] = HD_GLOBAL; /* for hd_route */
    return true;
}

/* A prefix sum over 32 lanes is 5 dependent additions. */
HD_FAMILY(sparse, HD_FORM("sst.sstarr.f32", NULL, put, SHARED, 1, 1),
          HD_FORM("<sst>.scan", NULL, scan, SHARED, 1, 1),
          HD_FORM("<sst>.position", NULL, last_position, INT, 5, 5),
          HD_FORM("<sst>.address", NULL, last_address, INT, 5, 5),
          HD_FORM("<sst>.drain", NULL, drain, MEMORY, 1, 1, .refine = refine_drain));
