#include "ports/follower.h"

#include "ports/engine_state.h"

void hd_engine_set_leader(hd_engine *engine, hd_leader leader)
{
    engine->leader = leader;
}

hd_cycle hd_follower_cycle(const hd_engine *engine, const hd_component *component, hd_time delay)
{
    return hd_clock_cycle(component->clock, engine->leader.now(engine->leader.process) + delay + 1);
}

void hd_follower_wake(hd_engine *engine, hd_component *component, hd_cycle cycle)
{
    hd_wake(component, cycle);
    hd_raise_alarm(component);
    engine->leader.wake(engine->leader.process, hd_clock_edge(component->clock, cycle));
}
