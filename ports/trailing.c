/* Components that trail their partition, such as a crossbar's input or a DRAM channel.
 *
 * What such a one sends cannot arrive before the turn ends, so until then the others need nothing
 * of it but credits. It is ticked when they have finished, or when one of them runs out. The host
 * then stays in one piece of code for many ticks, and the scheduler has fewer to choose among. */
#include "ports/engine_state.h"

hd_time hd_allowed_lead(const hd_engine *engine, const hd_partition *partition,
                        hd_component *component)
{
    enum { MOST_TURNS = 4 }; /* in a window */
    if (!component->type->may_trail || engine->lockstep || !component->partition ||
        partition->follows || hd_input_of(component, 0)->far.remote)
        return 0;
    for (size_t i = 0; i < partition->count; i++)
        if (partition->components[i]->type->is_called)
            return 0;
    hd_time lead = engine->window;
    const hd_port_table *ports = &component->type->ports;
    for (const hd_port_row *row = ports->rows; row != ports->rows + ports->count; row++) {
        const hd_out *out = hd_port_of(component, row);
        if (!row->is_input)
            lead = hd_min(lead, hd_clock_edge(component->clock, out->far.latency));
    }
    return lead * MOST_TURNS >= engine->window ? lead : 0;
}

/* No message that is still to be sent shows before `known`. So one that shows sooner stays the
 * first until it is taken, and the component may go on beyond that cycle for as long as it has one.
 */
static void run(hd_domain *domain, hd_cycle known)
{
    hd_component *component = *domain->components;
    const hd_in *in = hd_input_of(component, 0);
    uint64_t ticks = 0;
    /* A message may since have woken it for a cycle that it had passed in that way. */
    if (component->now && component->wake <= component->now)
        component->wake = component->now + 1;
    for (; component->wake < domain->next_edge && hd_min(component->wake, in->due) < known; ticks++)
        hd_tick(component, component->wake);
    domain->wake = component->wake;
    component->desk->trailing_ticks += ticks;
}

static hd_domain *domain_behind(const hd_out *out)
{
    return (out->only ? out->only : (const hd_in *)out->receivers->port)->owner->domain;
}

void hd_out_hurry(hd_out *out, hd_time time)
{
    hd_domain *domain = domain_behind(out);
    run(domain, hd_clock_cycle(domain->clock, time + 1));
}

/* The credit is left to wake the owner only if it cannot come in this turn. It might otherwise do
 * so for a cycle that has passed. */
void hd_out_await(hd_out *out, hd_time time)
{
    const hd_domain *domain = domain_behind(out);
    const hd_cycle next = hd_clock_cycle(out->owner->clock, time + 1);
    const bool has_one = out->first != out->end;
    out->wakes = !has_one && domain->wake >= domain->next_edge;
    if (!out->wakes)
        hd_wake(out->owner, has_one ? hd_max(out->returning[out->first], next) : next);
}

void hd_trailer_begin(hd_domain *domain, hd_time time)
{
    const hd_in *in = hd_input_of(*domain->components, 0);
    for (size_t i = 0; i < in->sender_count; i++) {
        hd_out *out = in->only ? in->only : in->senders[i].port;
        if (out->wakes) {
            out->wakes = false;
            hd_out_hurry(out, time);
            hd_out_await(out, time);
        }
    }
}

void hd_trailer_finish(hd_domain *domain)
{
    run(domain, HD_NEVER);
}
