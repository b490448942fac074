/* How someone else's SystemC model wakes a component of a follower, from any of its processes. */
#pragma once

#include "ports/engine.h"
#include "ports/systemc/kernel.h"

/* The engine calls its process through pointers, so that a program that only lists the components'
 * parameters need not load SystemC, which is slow to start. */
typedef struct hd_leader {
    hd_process *process;
    hd_time (*now)(const hd_process *process);
    void (*wake)(hd_process *process, hd_time time);
} hd_leader;

void hd_engine_set_leader(hd_engine *engine, hd_leader leader);

/* Names the process that steps the engine, whose time is the engine's. */
static inline void hd_engine_set_process(hd_engine *engine, hd_process *process)
{
    hd_engine_set_leader(engine, (hd_leader){process, hd_process_now, hd_process_wake});
}

/* The component's first cycle after `delay` from now. It is strictly after, so that the order in
 * which the kernel runs the processes of one instant decides nothing. */
hd_cycle hd_follower_cycle(const hd_engine *engine, const hd_component *component, hd_time delay);

/* Has it ticked at that cycle at the latest. Since it may be ticked sooner too, what it is given
 * must bear the cycle, and it must ask for that cycle again. */
void hd_follower_wake(hd_engine *engine, hd_component *component, hd_cycle cycle);
