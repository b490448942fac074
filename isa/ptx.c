/* A parsed module's variables and kernels. */
#include "base/error.h"
#include "isa/constants.h"
#include "isa/lower/lower.h"
#include "isa/service.h"

#include <stdlib.h>

hd_ptx *hd_ptx_parse(const char *name, const char *text, size_t size, hd_error *error)
{
    hd_level level = HD_PORTABLE;
    return hd_level_choose(&level, error) ? hd_ptx_parse_at(level, name, text, size, error) : NULL;
}

void hd_ptx_free(hd_ptx *ptx)
{
    if (!ptx)
        return;
    free(ptx->functions.items);
    free(ptx->kernels.items);
    free(ptx->files.items);
    free(ptx->initials.items);
    free(ptx->initial_bytes.items);
    hd_arena_free(&ptx->arena);
    free(ptx);
}

uint64_t hd_ptx_data_bytes(const hd_ptx *ptx)
{
    return ptx->data_bytes;
}

const char *hd_origin_path(const hd_ptx *ptx, const hd_origin *origin)
{
    for (size_t i = 0; origin && i < ptx->files.count; i++)
        if (ptx->files.items[i].number == origin->file)
            return ptx->files.items[i].path;
    return NULL;
}

uint64_t hd_symbol_address(const hd_ptx *ptx, const hd_symbol *symbol)
{
    return symbol->function ? HD_CODE_BASE + (uint64_t)symbol->function->index * HD_CODE_STRIDE
                            : ptx->base + symbol->offset;
}

bool hd_ptx_place(hd_ptx *ptx, uint64_t base, hd_ptx_writer *write, void *context, hd_error *error)
{
    ptx->base = base;
    for (size_t i = 0; i < ptx->initials.count; i++) {
        const hd_initial *initial = &ptx->initials.items[i];
        const hd_symbol *variable = initial->variable, *target = initial->target;
        uint64_t address = hd_symbol_address(ptx, variable) + initial->offset;
        if (!target) {
            write(context, address, ptx->initial_bytes.items + initial->start, initial->size);
        } else if (target->is_external) {
            return hd_fail(error, HD_ERROR_UNSUPPORTED,
                           "%s:%u:%u: '%s' points at '%s', which nothing defines; link the "
                           "module that does",
                           ptx->name, variable->place.line, variable->place.column, variable->name,
                           target->name);
        } else {
            uint64_t value = (hd_symbol_address(ptx, target) + initial->addend) >> initial->shift;
            write(context, address, &value, initial->size);
        }
    }
    return true;
}

bool hd_ptx_variable(const hd_ptx *ptx, const char *name, hd_range *range, hd_error *error)
{
    const hd_symbol *symbol = hd_names_find(&ptx->symbols, name, strlen(name));
    if (!symbol || symbol->is_external || (symbol->space != HD_GLOBAL && symbol->space != HD_CONST))
        return hd_fail(error, HD_ERROR_NOT_FOUND, "%s defines no .global or .const variable '%s'",
                       ptx->name, name);
    *range = (hd_range){hd_symbol_address(ptx, symbol), symbol->size};
    return true;
}

void hd_ptx_move_variable(hd_ptx *ptx, const char *name, uint64_t address)
{
    hd_symbol *symbol = hd_names_find(&ptx->symbols, name, strlen(name));
    symbol->offset = address - ptx->base;
}

static hd_function *function_named(const hd_ptx *ptx, const char *name)
{
    const hd_symbol *symbol = hd_names_find(&ptx->symbols, name, strlen(name));
    return symbol ? symbol->function : NULL;
}

void hd_ptx_run_as_written(hd_ptx *ptx)
{
    ptx->is_literal = true;
}

void hd_ptx_set_relocatable(hd_ptx *ptx)
{
    ptx->is_relocatable = true;
}

void hd_ptx_set_machine(hd_ptx *ptx, uint32_t compute_capability)
{
    ptx->machine = compute_capability;
}

void hd_ptx_set_registers(hd_ptx *ptx, const char *name, uint32_t registers)
{
    hd_function *function = function_named(ptx, name);
    if (function && function->is_kernel)
        function->assembled_registers = registers;
}

void hd_ptx_set_frame(hd_ptx *ptx, const char *name, uint32_t bytes)
{
    hd_function *function = function_named(ptx, name);
    if (function && function->is_kernel)
        function->assembled_frame = bytes;
}

bool hd_registers_are_estimated(const hd_kernel *kernel)
{
    return kernel->source == &hd_ptx_source && !((const hd_program *)kernel)->has_real_registers;
}

void hd_ptx_load_constants(hd_ptx *ptx)
{
    ptx->loads_constants = true;
}

hd_constant_operands hd_constant_operands_of(const hd_kernel *kernel)
{
    if (kernel->source != &hd_ptx_source)
        return (hd_constant_operands){0};
    const hd_program *program = (const hd_program *)kernel;
    return (hd_constant_operands){program->constant_operands, program->constant_operand_count};
}

bool hd_ptx_owns(const hd_ptx *ptx, const hd_kernel *kernel)
{
    return kernel->source == &hd_ptx_source && ((const hd_program *)kernel)->ptx == ptx;
}

uint32_t hd_ptx_target(const hd_ptx *ptx)
{
    return ptx->target;
}

size_t hd_ptx_kernel_count(const hd_ptx *ptx)
{
    return ptx->kernels.count;
}

const char *hd_ptx_kernel_name(const hd_ptx *ptx, size_t index)
{
    return ptx->kernels.items[index]->name;
}

const char *hd_ptx_kernel_at(const hd_ptx *ptx, uint64_t address)
{
    uint64_t index = (address - HD_CODE_BASE) / HD_CODE_STRIDE;
    if (address % HD_CODE_STRIDE || index >= ptx->functions.count)
        return NULL;
    return ptx->functions.items[index]->is_kernel ? ptx->functions.items[index]->name : NULL;
}

const hd_kernel *hd_ptx_kernel(hd_ptx *ptx, const char *name, hd_error *error)
{
    hd_function *function = function_named(ptx, name);
    if (!function || !function->is_kernel || !function->is_defined) {
        hd_error_set(error, HD_ERROR_NOT_FOUND, "%s has no kernel '%s'; it has %s", ptx->name, name,
                     ptx->kernels.count ? "" : "none");
        for (size_t i = 0; i < ptx->kernels.count; i++)
            hd_error_append(error, "%s%s", i ? ", " : "", ptx->kernels.items[i]->name);
        return NULL;
    }
    if (!function->kernel)
        function->kernel = hd_lower(ptx, function, error);
    return function->kernel;
}
