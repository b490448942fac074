#include "ports/bench.h"

#include "ports/engine.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PORTS = 16, MAX_FANOUT = 16, MAX_PARAMS = 64 };

/* The far end of one connection: a component with one port, which the test works by hand. */
typedef struct {
    hd_component component;
    hd_in in;
    hd_out out;
    hd_cycle until; /* to which the bench is running */
} stub;

struct hd_bench {
    hd_engine *engine;
    hd_component *subject;
    hd_cycle now;
    size_t fanout;
    hd_port_row stub_ports[MAX_PORTS];
    hd_class stub_types[MAX_PORTS];
    stub *stubs[MAX_PORTS][MAX_FANOUT];
};

static hd_cycle stub_tick(void *self, hd_cycle now)
{
    const stub *s = self;
    return s->until > now ? s->until : HD_NEVER;
}

static bool set_param(const hd_param_table *table, char *setting, uint64_t *values, hd_error *error)
{
    const char *name = strsep(&setting, "=");
    for (size_t i = 0; setting && i < table->count; i++)
        if (strcmp(table->rows[i].name, name) == 0)
            return hd_param_parse(&table->rows[i], setting, &values[i], error);
    return hd_fail(error, HD_ERROR_INPUT, "'%s' is not a parameter with a value", name);
}

static bool read_params(const hd_param_table *table, const char *text, uint64_t *values,
                        hd_error *error)
{
    for (size_t i = 0; i < table->count; i++)
        values[i] = table->rows[i].initial;
    char *settings = strdup(text ? text : "");
    bool ok = settings || hd_fail_no_memory(error);
    for (char *rest = settings; ok && rest && *rest;)
        ok = set_param(table, strsep(&rest, " "), values, error);
    free(settings);
    return ok;
}

static size_t stubs_at(const hd_bench *bench, size_t port)
{
    return bench->stub_ports[port].is_input ? bench->fanout : 1;
}

static void add_stubs(hd_bench *bench, size_t port, const hd_port_row *row, const hd_clock *clock)
{
    size_t offset = row->is_input ? offsetof(stub, out) : offsetof(stub, in);
    bench->stub_ports[port] = (hd_port_row){"port", row->type, offset, !row->is_input};
    bench->stub_types[port] = (hd_class){.name = row->name,
                                         .size = sizeof(stub),
                                         .ports = {&bench->stub_ports[port], 1},
                                         .tick = stub_tick};
    for (size_t i = 0; i < stubs_at(bench, port); i++)
        bench->stubs[port][i] =
            (stub *)hd_engine_add(bench->engine, &bench->stub_types[port], clock, NULL, NULL);
}

static void wire(hd_bench *bench, const hd_class *type, const uint64_t *params,
                 const hd_bench_options *options)
{
    const hd_clock *clock = hd_engine_clock(bench->engine, 1000 * HD_MHZ);
    for (size_t port = 0; port < type->ports.count; port++)
        add_stubs(bench, port, &type->ports.rows[port], clock);
    hd_engine_open_partition(bench->engine);
    bench->subject = hd_engine_add(bench->engine, type, clock, params, options->setup);

    hd_link link = {.latency = 1, .depth = hd_max(options->depth, 1)};
    for (size_t port = 0; port < type->ports.count; port++) {
        const hd_port_row *row = &type->ports.rows[port];
        for (size_t i = 0; i < stubs_at(bench, port); i++) {
            hd_component *far = (hd_component *)bench->stubs[port][i];
            if (row->is_input)
                hd_engine_connect(bench->engine, far, "port", bench->subject, row->name, link);
            else
                hd_engine_connect(bench->engine, bench->subject, row->name, far, "port", link);
        }
    }
}

hd_bench *hd_bench_new(const hd_class *type, hd_bench_options options, hd_error *error)
{
    assert(type->ports.count <= MAX_PORTS && options.fanout <= MAX_FANOUT &&
           type->params.count <= MAX_PARAMS);
    uint64_t params[MAX_PARAMS];
    if (!read_params(&type->params, options.params, params, error))
        return NULL;
    hd_bench *bench = calloc(1, sizeof *bench);
    if (bench)
        bench->engine = hd_engine_new(options.lockstep);
    if (!bench || !bench->engine) {
        (void)hd_fail_no_memory(error);
    } else {
        bench->fanout = hd_max(options.fanout, 1);
        wire(bench, type, params, &options);
        if (hd_engine_start(bench->engine, error)) {
            hd_bench_run_to(bench, 0);
            return bench;
        }
    }
    hd_bench_free(bench);
    return NULL;
}

void hd_bench_free(hd_bench *bench)
{
    if (bench)
        hd_engine_free(bench->engine);
    free(bench);
}

hd_cycle hd_bench_now(const hd_bench *bench)
{
    return bench->now;
}

/* Stubs are outside components, so ticking them all leaves the machine just before `cycle`. */
void hd_bench_run_to(hd_bench *bench, hd_cycle cycle)
{
    assert(cycle >= bench->now);
    assert(bench->stubs[0][0]); /* the first stub keeps the time, so the subject needs a port */
    for (size_t port = 0; port < bench->subject->type->ports.count; port++)
        for (size_t i = 0; i < stubs_at(bench, port); i++)
            if (cycle > bench->now)
                hd_wake(&bench->stubs[port][i]->component, bench->stubs[port][i]->until = cycle);
    hd_time end = hd_clock_edge(bench->subject->clock, cycle);
    while (hd_engine_next(bench->engine) < end || bench->stubs[0][0]->component.wake <= cycle)
        hd_engine_step(bench->engine, hd_engine_next(bench->engine));
    bench->now = cycle;
}

hd_cycle hd_bench_next_wake(const hd_bench *bench)
{
    return bench->subject->wake;
}

static size_t port_number(const hd_bench *bench, const char *name)
{
    const hd_port_table *ports = &bench->subject->type->ports;
    size_t port = 0;
    while (port + 1 < ports->count && strcmp(ports->rows[port].name, name) != 0)
        port++;
    assert(strcmp(ports->rows[port].name, name) == 0);
    return port;
}

bool hd_bench_put(hd_bench *bench, const char *input, const void *message)
{
    hd_out *out = &bench->stubs[port_number(bench, input)][0]->out;
    if (!hd_can_send(out))
        return false;
    memcpy(hd_send(out), message, out->type->size);
    hd_engine_deliver_outside(bench->engine);
    return true;
}

hd_bench_arrival hd_bench_poll(hd_bench *bench, const char *output, void *message)
{
    stub **stubs = bench->stubs[port_number(bench, output)];
    size_t first = 0;
    for (size_t i = 1; i < bench->fanout; i++)
        if (stubs[i]->in.due < stubs[first]->in.due)
            first = i;
    hd_in *in = &stubs[first]->in;
    if (!hd_peek(in))
        return (hd_bench_arrival){.sent_at = HD_NEVER};
    hd_bench_arrival arrival = {.sent_at = in->due - 1, .destination = first};
    memcpy(message, hd_peek(in),
           hd_is_brief(hd_slots_of(in->owner, &in->far), hd_peek(in)) ? HD_BRIEF_BYTES
                                                                      : in->type->size);
    hd_take(in);
    hd_engine_deliver_outside(bench->engine);
    return arrival;
}

static bool anything_coming(const hd_bench *bench, const char *output)
{
    size_t coming = 0;
    for (size_t i = 0; i < bench->fanout; i++)
        coming += hd_in_count(&bench->stubs[port_number(bench, output)][i]->in);
    return coming || hd_bench_next_wake(bench) != HD_NEVER;
}

hd_bench_arrival hd_bench_take(hd_bench *bench, const char *output, void *message)
{
    for (;;) {
        hd_bench_arrival arrival = hd_bench_poll(bench, output, message);
        if (arrival.sent_at != HD_NEVER || !anything_coming(bench, output))
            return arrival;
        hd_bench_run_to(bench, bench->now + 1);
    }
}

uint64_t hd_bench_counter(hd_bench *bench, const char *name)
{
    hd_engine_settle(bench->engine, hd_clock_edge(bench->subject->clock, bench->now));
    const hd_counter_table *table = &bench->subject->type->counters;
    size_t i = 0;
    while (i + 1 < table->count && strcmp(table->rows[i].name, name) != 0)
        i++;
    assert(strcmp(table->rows[i].name, name) == 0);
    return hd_counters_of(bench->subject)[i];
}

hd_component *hd_bench_component(hd_bench *bench)
{
    return bench->subject;
}
