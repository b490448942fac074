/* Makes NVIDIA's run-time compilers keep the PTX in the cubins that they give a program. */
#pragma once

#include <link.h>

/* The audit library's answer to la_objopen: which bindings keep_ptx.c wants to see. */
unsigned hd_keep_ptx_bindings(const struct link_map *object);
