/* Makes NVIDIA's run-time compilers keep the PTX in the cubins that they give a program. */
#pragma once

#include <link.h>
#include <stdint.h>

/* The audit library's answer to la_objopen: which bindings keep_ptx.c wants to see. */
unsigned hd_keep_ptx_bindings(const struct link_map *object);
/* The address that `asker` gets for the symbol that is at `address`. */
uintptr_t hd_keep_ptx_bind(const struct link_map *asker, const char *name, uintptr_t address);
