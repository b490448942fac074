/* Runs the stages, and works out what the kernel needs of the machine. */
#include "isa/lower/lower.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void hd_lower_fail(hd_lowering *l, hd_status status, hd_place place, const char *format, ...)
{
    if (l->failed)
        return;
    char cause[3072];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    hd_error_set(l->error, status, "%s:%u:%u: %s", l->ptx->name, place.line, place.column, cause);
    l->failed = true;
}

void hd_unsupported(hd_lowering *l)
{
    hd_lower_fail(l, HD_ERROR_UNSUPPORTED, l->statement->place,
                  "the instruction '%.200s' is not implemented, so kernel %s cannot run; "
                  "docs/instructions.md lists what is",
                  l->statement->spelling, l->program->base.name);
}

bool hd_spend(hd_lowering *l, uint64_t steps)
{
    enum { MAX_STEPS = 1 << 30 };
    if ((l->steps += steps) > MAX_STEPS)
        hd_lower_fail(l, HD_ERROR_INPUT, l->routines.items[0]->function->place,
                      "the kernel takes more than %d steps to analyse; split it", MAX_STEPS);
    return !l->failed;
}

void *hd_scratch(hd_lowering *l, size_t count, size_t size)
{
    void *memory = hd_arena_alloc(&l->scratch, count, size);
    hd_lower_allocated(l, memory != NULL);
    return memory;
}

static void describe_parameters(hd_lowering *l, const hd_function *kernel)
{
    hd_parameter *parameters =
        hd_arena_alloc(&l->ptx->arena, kernel->parameters.count, sizeof *parameters);
    if (!hd_lower_allocated(l, parameters != NULL))
        return;
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        const hd_symbol *symbol = kernel->parameters.items[i];
        parameters[i] =
            (hd_parameter){symbol->name, (uint32_t)symbol->offset, (uint32_t)symbol->size, 'b'};
        if (!symbol->is_array && symbol->vector == 1)
            parameters[i].type = hd_types[symbol->type].kind;
    }
    l->program->base.parameters = parameters;
    l->program->base.parameter_count = (uint32_t)kernel->parameters.count;
    l->program->base.parameter_bytes = kernel->parameter_bytes;
}

/* ptxas spills rather than go beyond what the kernel's directives allow. */
static uint32_t register_limit(const hd_function *kernel)
{
    enum { MOST = 255, PER_SM = 65536, GRANULE = 8, FEWEST = 16 };
    hd_dim required = kernel->required_block;
    uint64_t threads = hd_max(kernel->max_threads, (uint64_t)required.x * required.y * required.z);
    uint64_t limit = kernel->max_registers ? hd_min(kernel->max_registers, MOST) : MOST;
    if (threads) {
        uint64_t each = PER_SM / hd_round_up(threads, HD_LANES) / hd_max(kernel->min_blocks, 1);
        limit = hd_min(limit, each / GRANULE * GRANULE);
    }
    return (uint32_t)hd_max(limit, FEWEST);
}

/* ptxas needs a few registers beyond the live values: for the stack pointer, for the parts of what
 * it expands, and to pair 64-bit values. Across a call, what does not fit is spilled. */
static uint32_t estimate_registers(const hd_lowering *l)
{
    enum { OVERHEAD = 4, CALL_OVERHEAD = 8 };
    uint64_t most = 0;
    for (size_t i = 0; i < l->routines.count; i++)
        most = hd_max(most, l->routines.items[i]->pressure + (i ? CALL_OVERHEAD : 0));
    return (uint32_t)hd_min(most + OVERHEAD, register_limit(l->routines.items[0]->function));
}

static void run_stages(hd_lowering *l, const hd_function *kernel)
{
    static void (*const stages[])(hd_lowering *) = {hd_select, hd_find_flow, hd_fold, hd_allocate};
    l->program->ptx = l->ptx;
    l->program->base = (hd_kernel){.source = &hd_ptx_source,
                                   .name = kernel->name,
                                   .max_threads = kernel->max_threads,
                                   .required_block = kernel->required_block,
                                   .target = l->ptx->target};
    if (kernel->unsupported)
        hd_lower_fail(l, HD_ERROR_UNSUPPORTED, kernel->place,
                      "the directive '%s' is not implemented, so kernel %s cannot run",
                      kernel->unsupported, kernel->name);
    describe_parameters(l, kernel);
    hd_survey(l, kernel);
    for (size_t i = l->routines.count; i-- > 0 && !l->failed;) { /* callees first */
        l->routine = l->routines.items[l->callers_first[i]];
        for (size_t stage = 0; stage < HD_COUNT(stages) && !l->failed; stage++)
            stages[stage](l);
    }
    if (l->failed)
        return;
    hd_emit(l);
    l->program->base.registers = estimate_registers(l);
}

const hd_kernel *hd_lower(hd_ptx *ptx, const hd_function *kernel, hd_error *error)
{
    hd_lowering l = {.ptx = ptx, .error = error};
    l.program = hd_arena_alloc(&ptx->arena, 1, sizeof *l.program);
    if (hd_lower_allocated(&l, l.program != NULL))
        run_stages(&l, kernel);
    for (size_t i = 0; i < l.routines.count; i++) {
        free(l.routines.items[i]->callees.items);
        free(l.routines.items[i]->nodes.items);
        free(l.routines.items[i]->edges.items);
    }
    free(l.routines.items);
    hd_arena_free(&l.scratch);
    return l.failed ? NULL : &l.program->base;
}
