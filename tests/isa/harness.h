/* Runs PTX kernels through hd_source, on flat memory and with no timing. */
#pragma once

#include "isa/levels.h"

enum { MACHINE_MEMORY_BYTES = 16 << 20, MACHINE_MAX_BUFFERS = 32 };

/* What a pipeline would have had to do. */
typedef struct {
    uint64_t slots, passes[HD_COSTS];
    uint64_t atomic_lanes;
} machine_work;

typedef struct {
    /* Set these before machine_run, if the defaults will not do. */
    uint32_t dynamic_shared_bytes;
    unsigned load_delay; /* loads land this many rounds late, held by a scoreboard like the SM's */
    bool is_untimed;     /* as a functional SM is: steps may run batches, and work on memory */
    uint64_t max_steps;
    hd_bounds bounds;

    /* What the last run did. */
    hd_error error, warning;
    uint64_t steps, warp_instructions, thread_instructions;
    machine_work work;
    uint32_t events; /* of all its steps together */
    const hd_kernel *kernel;

    hd_ptx *ptx;
    uint8_t *memory;
    hd_range ranges[MACHINE_MAX_BUFFERS];
} machine;

/* Parses a whole module, named "test.ptx". If that fails, `ptx` is NULL and `error` says why. */
machine *machine_new(hd_level level, const char *text);
void machine_free(machine *m);

/* A buffer in device memory, with a copy of `data`, or zeros if that is NULL. */
uint64_t machine_buffer(machine *m, const void *data, size_t size);
/* Where the host sees a device address. */
void *machine_at(const machine *m, uint64_t address);

/* Each parameter takes the low bytes of its entry in `arguments`. False if the kernel cannot be
 * lowered, faults, deadlocks or exceeds `max_steps`; `error` then says why. */
bool machine_run(machine *m, const char *kernel, hd_dim grid, hd_dim block,
                 const uint64_t *arguments);
