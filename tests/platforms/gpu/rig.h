/* A whole GPU for tests. Every helper fails the test if its call fails. */
#pragma once

#include "base/bits.h"
#include "platforms/gpu/gpu.h"
#include "tests/testing.h"

enum { RIG_KERNELS = 512 };

typedef struct {
    hd_gpu *gpu;
    hd_error error;
    hd_kernel_record kernels[RIG_KERNELS]; /* in launch order, without names and counters */
    size_t kernel_count, samples, warnings;
    uint64_t digest; /* of every sample of every counter, and of every kernel's record */
} rig;

/* `settings` are such as "l1.size=0 gpu.clusters=3". */
rig *rig_new(const char *preset, const char *settings, unsigned flags);
rig *rig_of_config(const hd_config *config, unsigned flags);
void rig_configure(hd_config *config, const char *settings);
void rig_free(rig *r);

hd_address rig_allocate(rig *r, uint64_t size);
uint64_t rig_counter(rig *r, const char *name);
hd_stream rig_stream(rig *r, int priority, bool blocking);
void rig_wait(rig *r);
void rig_finish(rig *r);

const hd_kernel *rig_load(rig *r, const char *ptx, const char *name);
/* A kernel `k` around `body`, which finds its one argument in %p, %tid.x in %t, a shared array
 * `tile` of 8 KiB, and the registers %q0-3, %r0-7, %d0-7, %f0-7 and %g0-7 (f64). */
const hd_kernel *rig_kernel(rig *r, const char *body);
/* The same after declarations of the module. */
const hd_kernel *rig_kernel_after(rig *r, const char *declarations, const char *body);
void rig_launch(rig *r, hd_stream stream, const hd_kernel *kernel, uint32_t blocks,
                uint32_t threads, uint64_t argument);
