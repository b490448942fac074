/* A test bench for one component: its real ports and scheduler, without SystemC.
 *
 * The bench is connected to every port, with a latency of one cycle. It acts at the start of a
 * cycle, so what it puts at cycle t is seen by the component at t + 1. */
#pragma once

#include "ports/component.h"

typedef struct hd_bench hd_bench;

typedef struct {
    const char *params; /* such as "width=32 setup=2"; the others keep their defaults */
    const void *setup;
    uint64_t depth;  /* of every port; 0 means 1 */
    uint64_t fanout; /* inputs that each output feeds; 0 means 1 */
    bool lockstep;
} hd_bench_options;

hd_bench *hd_bench_new(const hd_class *type, hd_bench_options options, hd_error *error);
void hd_bench_free(hd_bench *bench);

hd_cycle hd_bench_now(const hd_bench *bench);
/* Runs every cycle before `cycle`. */
void hd_bench_run_to(hd_bench *bench, hd_cycle cycle);
/* The cycle for which the component has asked, or HD_NEVER if it sleeps. */
hd_cycle hd_bench_next_wake(const hd_bench *bench);

/* False if the port is full. */
bool hd_bench_put(hd_bench *bench, const char *input, const void *message);

typedef struct {
    hd_cycle sent_at; /* HD_NEVER if there was no message */
    size_t destination;
} hd_bench_arrival;

/* Takes the first message that has arrived, if any. */
hd_bench_arrival hd_bench_poll(hd_bench *bench, const char *output, void *message);
/* The same, but runs until one arrives or the component sleeps for good. */
hd_bench_arrival hd_bench_take(hd_bench *bench, const char *output, void *message);

/* Settled to the present cycle. */
uint64_t hd_bench_counter(hd_bench *bench, const char *name);
hd_component *hd_bench_component(hd_bench *bench);
