/* How many registers ptxas would give a kernel. */
#include "isa/lower/lower.h"

/* ptxas needs a few registers beyond the live values: for the stack pointer, for the parts of what
 * it expands, and to pair 64-bit values. Across a call, what does not fit is spilled. */
enum { OVERHEAD = 4, CALL_OVERHEAD = 8 };
enum { MOST = 255, PER_SM = 65536, GRANULE = 8, FEWEST = 16 };

/* ptxas spills rather than go beyond what the kernel's directives allow. */
static uint32_t limit_of(const hd_function *kernel)
{
    hd_dim required = kernel->required_block;
    uint64_t threads = hd_max(kernel->max_threads, (uint64_t)required.x * required.y * required.z);
    uint64_t limit = kernel->max_registers ? hd_min(kernel->max_registers, MOST) : MOST;
    if (threads) {
        uint64_t each = PER_SM / hd_round_up(threads, HD_LANES) / hd_max(kernel->min_blocks, 1);
        limit = hd_min(limit, each / GRANULE * GRANULE);
    }
    return (uint32_t)hd_max(limit, FEWEST);
}

/* Up to 32 registers cost no occupancy. A kernel that needs more may fill its last granule. */
uint32_t hd_register_budget(const hd_lowering *l, uint32_t pressure)
{
    enum { FREE = 32, LEAST_ROOM = 4 };
    const hd_function *kernel = l->routines.items[0]->function;
    if (kernel->assembled_registers)
        return (uint32_t)hd_max(kernel->assembled_registers, pressure + OVERHEAD + LEAST_ROOM) -
               OVERHEAD;
    const uint32_t overhead = OVERHEAD + (l->routine->function == kernel ? 0 : CALL_OVERHEAD);
    const uint64_t wanted = hd_max(FREE, hd_round_up(pressure + overhead, GRANULE));
    return (uint32_t)hd_min(wanted, limit_of(kernel)) - overhead;
}

uint32_t hd_count_registers(const hd_lowering *l)
{
    const hd_function *kernel = l->routines.items[0]->function;
    if (kernel->assembled_registers)
        return kernel->assembled_registers;
    uint64_t most = 0;
    for (size_t i = 0; i < l->routines.count; i++) {
        /* Values inside a bundle, and unread results, take slots but no registers. */
        const hd_routine *r = l->routines.items[i];
        const uint64_t live = r->budget ? hd_min(r->pressure, r->budget) : r->pressure;
        most = hd_max(most, live + (i ? CALL_OVERHEAD : 0));
    }
    return (uint32_t)hd_min(most + OVERHEAD, limit_of(kernel));
}
