/* One launch of a kernel as Accel-Sim's tracer recorded it: a source of warp operations that has
 * addresses and dependences, but no data. docs/traces.md describes the format and the model. */
#pragma once

#include "isa/warp.h"

/* A recorded address lies at HD_HEAP_BASE plus its remainder by this. */
#define HD_TRACE_SPAN (UINT64_C(1) << 39)
/* The most local memory that a thread can have; a trace does not say how much it has. */
enum { HD_TRACE_LOCAL_BYTES = 512 << 10 };

typedef struct {
    hd_kernel kernel; /* good for one launch, with this grid and block */
    hd_dim grid, block;
    uint64_t stream; /* the recorded program's handle */
} hd_trace;

/* Reads the header. The file is opened again when the first block starts, and what is wrong with it
 * from there on is a fault. */
hd_trace *hd_trace_new(const char *path, hd_error *error);
/* Not while one of its blocks is resident. */
void hd_trace_free(hd_trace *trace);
