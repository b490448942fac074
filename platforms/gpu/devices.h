/* A GPU as one of several in a host, and the memory that it shares with them and with the host.
 *
 * Shared bytes lie in one place, which is the storage behind each GPU's DRAM. A GPU writes its
 * changes there whenever anyone else may look, and reads it afresh before it goes on. That takes
 * no simulated time, and moves no tag. */
#pragma once

#include "platforms/gpu/gpu.h"

#include <stdatomic.h>

enum { HD_MAX_DEVICES = 8 };

/* Makes a new GPU number `ordinal` of host.devices, whose allocations share no address. */
void hd_gpu_set_device(hd_gpu *gpu, unsigned ordinal);
unsigned hd_gpu_device(const hd_gpu *gpu);

/* ---- Sharing memory. A stream may also await another GPU's marker. */

/* Lets kernels and copies use the host's `bytes` at `range`, which is one of two kinds.
 * From HD_HOST_BASE on, the address is the host's own, and whole chunks of storage are mapped.
 * From HD_ALIAS_BASE on, the bytes lie anywhere, and the range shares no chunk with another. */
bool hd_memory_attach(hd_gpu *gpu, hd_range range, void *bytes, hd_error *error);
void hd_memory_detach(hd_gpu *gpu, hd_range range);

/* Whether the kernels of `gpu` may use the allocations of `owner`, those to come too. Both GPUs
 * must live equally long. */
bool hd_memory_reach_peer(hd_gpu *gpu, hd_gpu *owner, bool reaches, hd_error *error);
/* Where the host, or another GPU's copy engine, finds the bytes of an allocation whenever this GPU
 * is not being simulated. Cuts `size` down to as many as lie in a row there. */
void *hd_memory_expose(hd_gpu *gpu, hd_address address, uint64_t *size);

/* ---- Taking turns */

typedef struct {
    const hd_marker *marker;    /* stop when this is reached, or else when all work is done */
    bool one_step;              /* or after host.query_step */
    const atomic_uint *waiting; /* or soon after this is not 0, if it is given */
} hd_turn;

bool hd_gpu_busy(const hd_gpu *gpu);
bool hd_gpu_take_turn(hd_gpu *gpu, hd_turn turn, hd_error *error);

/* A marker that is in no stream. Streams that await it go on once hd_marker_reach has been called,
 * from a call in one of that GPU's streams. NULL if the host is out of memory. */
hd_marker *hd_marker_new(const hd_gpu *gpu);
void hd_marker_reach(hd_marker *marker);
/* Takes another reference, for hd_marker_free. Accepts NULL. */
hd_marker *hd_marker_keep(hd_marker *marker);
