/* A PTX module: parsed once, with each kernel lowered when it is first asked for. */
#pragma once

#include "isa/warp.h"

typedef struct hd_ptx hd_ptx;

/* `name` stands for the text in messages, as in "NAME:LINE:COLUMN: cause". Keeps neither.
 * A text of several PTX files in a row is linked. */
hd_ptx *hd_ptx_parse(const char *name, const char *text, size_t size, hd_error *error);
void hd_ptx_free(hd_ptx *ptx);

/* Device memory that the module's .global and .const variables need. */
uint64_t hd_ptx_data_bytes(const hd_ptx *ptx);

typedef void hd_ptx_writer(void *context, uint64_t address, const void *data, size_t size);

/* Puts the variables at `base`, which holds zeros and is aligned to 512 bytes, and hands their
 * initial values to `write`. Call it once, before the functions below. */
bool hd_ptx_place(hd_ptx *ptx, uint64_t base, hd_ptx_writer *write, void *context, hd_error *error);

bool hd_ptx_variable(const hd_ptx *ptx, const char *name, hd_range *range, hd_error *error);
/* Gives one of those another address, before any kernel is asked for. Its data stays behind. */
void hd_ptx_move_variable(hd_ptx *ptx, const char *name, uint64_t address);

/* Before any kernel is asked for: gives every instruction its own issue slot, in the text's order.
 */
void hd_ptx_run_as_written(hd_ptx *ptx);
/* Likewise: the code was compiled separately, so ptxas did not know where its variables lie. */
void hd_ptx_set_relocatable(hd_ptx *ptx);
/* Likewise: the GPU that the code is assembled for, as 80 for sm_80. The default is its target. */
void hd_ptx_set_machine(hd_ptx *ptx, uint32_t compute_capability);
/* Before that kernel is asked for: the registers that ptxas gave it. Other names are passed over.
 */
void hd_ptx_set_registers(hd_ptx *ptx, const char *name, uint32_t registers);
/* Likewise the bytes of its frame, which holds its local variables and spilled registers. */
void hd_ptx_set_frame(hd_ptx *ptx, const char *name, uint32_t bytes);
/* Whether the kernel's register count is Heddle's own, and not that of machine code. */
bool hd_registers_are_estimated(const hd_kernel *kernel);

/* Whether the kernel came from this module. */
bool hd_ptx_owns(const hd_ptx *ptx, const hd_kernel *kernel);

/* 80 for sm_80. */
uint32_t hd_ptx_target(const hd_ptx *ptx);
size_t hd_ptx_kernel_count(const hd_ptx *ptx);
const char *hd_ptx_kernel_name(const hd_ptx *ptx, size_t index);

/* The kernel lives as long as the module. One that can reach an instruction that is not
 * implemented gives HD_ERROR_UNSUPPORTED with its name and line, and the others still work. */
const hd_kernel *hd_ptx_kernel(hd_ptx *ptx, const char *name, hd_error *error);
