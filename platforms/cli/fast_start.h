#pragma once

#include <link.h>
#include <stdint.h>

/* What la_objopen must answer for the next to be called. */
unsigned hd_fast_start_bindings(const struct link_map *object);
/* The address that `asker` gets for the symbol that is at `address`. */
uintptr_t hd_fast_start_bind(const struct link_map *asker, const char *name, uintptr_t address);
