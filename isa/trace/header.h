/* The `-key = value` lines that open a kernel's trace. */
#pragma once

#include "base/arena.h"
#include "isa/trace/lines.h"
#include "isa/warp.h"

typedef struct {
    const char *name;
    hd_dim grid, block;
    uint64_t shared_bytes, registers, stream;
    uint64_t target, version, has_line_numbers;
    uint64_t shared_window, local_window; /* generic addresses, or 0 */
} hd_trace_header;

/* Also takes the #BEGIN_TB that ends the header. */
bool hd_trace_read_header(hd_lines *lines, hd_arena *arena, hd_trace_header *header,
                          hd_error *error);

/* The next line that is no comment. */
bool hd_trace_next_line(hd_lines *lines, hd_text *line, hd_error *error);
