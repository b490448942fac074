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

static const struct {
    void (*run)(hd_lowering *l);
    bool optimises;
} stages[] = {
    {hd_select, false},      {hd_unroll, true},    {hd_find_flow, false}, {hd_fold, false},
    {hd_find_varying, true}, {hd_price, true},     {hd_expand, true},     {hd_spill, true},
    {hd_fuse, true},         {hd_merge, true},     {hd_predicate, true},  {hd_add_overheads, true},
    {hd_schedule, true},     {hd_allocate, false},
};

static void run_stages(hd_lowering *l, const hd_function *kernel)
{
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
            if (!stages[stage].optimises || !l->ptx->is_literal)
                stages[stage].run(l);
    }
    if (l->failed)
        return;
    hd_emit(l);
    l->program->has_real_registers = kernel->assembled_registers != 0;
    l->program->base.registers = hd_count_registers(l);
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
