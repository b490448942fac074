/* A tick may go straight on to its component's next cycle, and save the scheduler's round, for as
 * long as nothing else in the partition has work. */
#pragma once

#include "ports/port.h"

/* The first cycle that it must leave to the scheduler: for another component, for a message, or
 * because the window ends. It may be in the past. Whatever the tick sends or takes from here on
 * can bring that forward to `domain->wake`. */
static inline hd_cycle hd_alone_until(const hd_component *component)
{
    const hd_domain *domain = component->domain;
    hd_cycle until = component->watcher ? 0 : domain->alone_until;
    for (size_t i = 0; i < domain->count; i++)
        until = hd_min(until, domain->components[i]->wake);
    for (size_t i = 0; i < component->input_count; i++)
        until = hd_min(until, hd_input_of(component, i)->due);
    return until;
}
