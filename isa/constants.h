/* Machine code has constants at fixed addresses as operands, like parameters. So whoever launches a
 * kernel reads those for it, once the work before it is done, and puts them after its arguments. */
#pragma once

#include "isa/ptx.h"
#include "isa/warp.h"

typedef struct {
    const hd_range *items;
    uint32_t count;
} hd_constant_operands;

/* Before any kernel is asked for: the launcher cannot read constants, so they stay loads. */
void hd_ptx_load_constants(hd_ptx *ptx);

hd_constant_operands hd_constant_operands_of(const hd_kernel *kernel);

/* Where in hd_launch.arguments that of this number goes; for their count, the arguments' end. */
static inline uint32_t hd_constant_operand_offset(const hd_kernel *kernel, uint32_t number)
{
    return kernel->parameter_bytes + number * (uint32_t)sizeof(uint64_t);
}
