/* The lines of a kernelslist.g. */
#pragma once

#include "isa/trace/lines.h"

typedef struct {
    enum { HD_LISTED_KERNEL, HD_LISTED_COPY_IN, HD_LISTED_COPY_OUT } kind;
    const char *path;       /* of a kernel's trace */
    uint64_t address, size; /* of a copy */
} hd_listed;

typedef bool hd_list_visitor(void *context, const hd_listed *entry, hd_error *error);

/* Visits each line in turn, until one fails. The message starts with that line's place. */
bool hd_kernel_list_read(const char *path, hd_list_visitor *visit, void *context, hd_error *error);
