/* Holds presets to figures that were measured on silicon. */
#pragma once

#include "tests/platforms/gpu/rig.h"

enum { V100, A100, H100, PRESETS };

/* Parts of a kernel for rig_kernel, whose registers they may use. Any part may be NULL. */
typedef struct {
    const char *module; /* declarations outside the kernel */
    const char *before, *repeated, *after;
    uint32_t blocks, threads; /* by default one warp */
    uint32_t repeats;         /* by default 16 */
    uint32_t rounds;   /* if not 0, the repeats are the body of a loop, which has %r4 and %q3 */
    uint64_t argument; /* by default a buffer of 1 MiB, the same for both kernels */
} probe;

/* What a repeat adds to a kernel: the difference between `repeats` and twice as many, each on its
 * second launch. */
double cycles_per_repeat(rig *r, const probe *p);

typedef struct figure figure;
struct figure {
    const char *quantity; /* with its unit */
    struct {
        double value;
        const char *source;                     /* NULL where there is no figure */
    } silicon[PRESETS];                         /* by preset */
    double (*measure)(rig *r, const figure *f); /* by default cycles_per_repeat of `probe` */
    probe probe;
    double amount;        /* for `measure`: a size, or the work in one repeat */
    const char *settings; /* if not NULL, it gets a GPU of its own with these */
};

/* `amount` for each cycle of a repeat. */
double amount_per_cycle(rig *r, const figure *f);

/* cycles_per_repeat by the threads' own clocks: the difference of their medians. */
double median_thread(rig *r, const figure *f);

/* Two threads pass a count back and forth, each adding one when it finds its own. `before` puts the
 * thread's number in %r0, and `repeated` swaps that for %r1 and gives %r2. */
double hand_off_cycles(rig *r, const figure *f);

/* Of `count` words of device memory, the one that `share` of them are below. */
double quantile(rig *r, hd_address words, size_t count, double share);

/* Fails unless each figure is met within 10%. Those without settings of their own share a GPU with
 * `settings`. Prints the table of docs/presets.md. HEDDLE_FIGURES picks by part of the quantity. */
void assert_figures(const figure *figures, size_t count, const char *settings);
