/* Reads a kernel's blocks, each when an SM asks for it. */
#pragma once

#include "base/list.h"
#include "isa/trace/tape.h"
#include "isa/trace/trace.h"

#include <pthread.h>

typedef struct {
    uint64_t index;
    hd_tape tapes[HD_MAX_BLOCK_WARPS];
} hd_recorded_block;

typedef struct {
    hd_trace trace;
    hd_trace_header header;
    const char *path;
    uint32_t warps; /* in a block */
    hd_arena arena;

    pthread_mutex_t lock; /* SMs may ask from several threads */
    hd_lines *lines;      /* open from the first block to the last */
    hd_sass_table instructions;
    hd_spool spool;
    uint64_t blocks_read;
    HD_LIST(hd_recorded_block) early; /* read on the way to a later block that started first */
    hd_error failure;                 /* why block `blocks_read` cannot be read */
} hd_trace_reader;

/* Gives a block's tapes, which the caller frees. Fails, with `reader->failure`, for the first bad
 * block and those after it and for no other, so the order of the calls changes nothing. */
bool hd_trace_take_block(hd_trace_reader *reader, uint64_t index, hd_recorded_block *block);
