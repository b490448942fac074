/* Ports, windows and accounts, with a source and a sink that are as simple as components get. */
#include "ports/bench.h"
#include "ports/engine.h"
#include "ports/systemc/kernel.h"
#include "tests/testing.h"

typedef uint64_t number;
typedef uint8_t other;
static HD_DEFINE_MESSAGE(number);
static HD_DEFINE_MESSAGE(other);

#define SOURCE_PARAMS(X) X(first, "number", 0, 0, 1000, "") X(count, "number", 3, 0, 1000, "")
#define SOURCE_COUNTERS(X) X(sent, "number", "")

/* Sends `count` numbers, one a cycle; the odd ones are for account 1. */
typedef struct {
    hd_component component;
    hd_out out;
    struct {
        SOURCE_PARAMS(HD_FIELD)
    } param;
    struct {
        SOURCE_COUNTERS(HD_FIELD)
    } count;
} source;

static hd_cycle source_tick(void *self, hd_cycle now)
{
    source *s = self;
    if (s->count.sent == s->param.count || !hd_can_send(&s->out))
        return HD_NEVER;
    hd_charge(&s->component, s->count.sent % 2);
    *(number *)hd_send(&s->out) = s->param.first + s->count.sent++;
    return now + 1;
}

static const hd_class source_class = {
    .name = "source",
    .size = sizeof(source),
    .params = HD_PARAMS(source, param, SOURCE_PARAMS),
    .counters = HD_COUNTERS(source, count, SOURCE_COUNTERS),
    .ports = HD_PORTS(HD_OUT(source, out, number)),
    .tick = source_tick,
};

enum { MOST = 256 };

/* Takes one number a cycle, and notes when. */
typedef struct {
    hd_component component;
    hd_in in, wrong;
    size_t count;
    number values[MOST];
    hd_cycle cycles[MOST];
} sink;

static hd_cycle sink_tick(void *self, hd_cycle now)
{
    sink *s = self;
    const number *value = hd_peek(&s->in);
    if (!value)
        return HD_NEVER;
    s->values[s->count] = *value;
    s->cycles[s->count++] = now;
    hd_take(&s->in);
    return hd_again(&s->in, now + 1);
}

static const hd_class sink_class = {
    .name = "sink",
    .size = sizeof(sink),
    .ports = HD_PORTS(HD_IN(sink, in, number), HD_IN(sink, wrong, other)),
    .tick = sink_tick,
};

typedef struct {
    uint64_t source_mhz, sink_mhz, sources, count;
    hd_link link;
    bool lockstep, one_partition;
} layout;

typedef struct {
    hd_engine *engine;
    sink *sink;
    size_t activations;
} rig;

static rig build(layout l)
{
    hd_error error;
    rig r = {.engine = hd_engine_new(l.lockstep)};
    hd_engine_open_partition(r.engine);
    r.sink = (sink *)hd_engine_add(r.engine, &sink_class,
                                   hd_engine_clock(r.engine, l.sink_mhz * HD_MHZ), NULL, NULL);
    for (uint64_t i = 0; i < l.sources; i++) {
        if (!l.one_partition)
            hd_engine_open_partition(r.engine);
        hd_component *from =
            hd_engine_add(r.engine, &source_class, hd_engine_clock(r.engine, l.source_mhz * HD_MHZ),
                          (uint64_t[]){100 * i, l.count}, NULL);
        hd_engine_connect(r.engine, from, "out", &r.sink->component, "in", l.link);
    }
    assert_ok(hd_engine_start(r.engine, &error), error);
    return r;
}

static rig run(layout l)
{
    rig r = build(l);
    while (!hd_engine_quiet(r.engine))
        hd_engine_step(r.engine, hd_engine_next(r.engine));
    assert_int_equal(r.sink->count, l.sources * l.count);
    return r;
}

static void a_deep_port_runs_at_full_rate(void **state)
{
    (void)state;
    rig r = run((layout){1000, 1000, 1, 30, {.latency = 5, .depth = 10}, false, false});
    for (size_t i = 0; i < 30; i++)
        assert_int_equal(r.sink->cycles[i], 5 + i);
    hd_engine_free(r.engine);
}

static void a_credit_takes_as_long_as_the_message(void **state)
{
    (void)state;
    rig r = run((layout){1000, 1000, 1, 3, {.latency = 5, .depth = 1}, false, false});
    assert_memory_equal(r.sink->cycles, ((hd_cycle[]){5, 15, 25}), 3 * sizeof(hd_cycle));
    hd_engine_free(r.engine);
}

static void a_message_shows_at_the_receivers_next_edge(void **state)
{
    (void)state;
    /* Sent at 0, there at 3 ns, seen at 5 ns = edge 2. The credit shows at 5 + 3; 8 + 3 -> 12.5 ns.
     */
    rig r = run((layout){1000, 400, 1, 2, {.latency = 3, .depth = 1}, false, false});
    assert_memory_equal(r.sink->cycles, ((hd_cycle[]){2, 5}), 2 * sizeof(hd_cycle));
    hd_engine_free(r.engine);
}

static void senders_are_served_by_arrival_then_by_connection(void **state)
{
    (void)state;
    rig r = run((layout){1000, 1000, 3, 2, {.latency = 20, .depth = 4}, false, false});
    assert_memory_equal(r.sink->values, ((number[]){0, 100, 200, 1, 101, 201}), 6 * sizeof(number));
    hd_engine_free(r.engine);
}

static void windows_and_partitions_change_nothing(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int i = 0; i < 200; i++) {
        layout l = {.source_mhz = random_between(&seed, 300, 2000)};
        l.sink_mhz = random_between(&seed, 300, 2000);
        l.sources = random_between(&seed, 1, 4);
        l.count = random_between(&seed, 1, MOST / 4);
        l.link.latency = random_between(&seed, 1, 40);
        l.link.depth = random_between(&seed, 1, 50);
        rig windowed = run(l);
        l.lockstep = i % 2;
        l.one_partition = !l.lockstep;
        rig reference = run(l);
        assert_memory_equal(windowed.sink->values, reference.sink->values,
                            sizeof reference.sink->values);
        assert_memory_equal(windowed.sink->cycles, reference.sink->cycles,
                            sizeof reference.sink->cycles);
        hd_engine_free(windowed.engine);
        hd_engine_free(reference.engine);
    }
}

/* Passes on a number at a time, and is then busy for a while that the number gives. */
typedef struct {
    hd_component component;
    hd_in in;
    hd_out out;
    hd_cycle free_at;
} relay;

static hd_cycle relay_tick(void *self, hd_cycle now)
{
    relay *s = self;
    const number *value = hd_peek(&s->in);
    if (value && now >= s->free_at) {
        if (!hd_can_send(&s->out))
            return HD_NEVER;
        s->free_at = now + 1 + *value % 5;
        hd_forward(&s->in, &s->out, 0, 0);
    }
    return hd_max(s->in.due, s->free_at);
}

static const hd_class relay_class = {
    .name = "relay",
    .size = sizeof(relay),
    .ports = HD_PORTS(HD_IN(relay, in, number), HD_OUT(relay, out, number)),
    .tick = relay_tick,
    .may_trail = true,
};

/* A source that sends all that it can at once. */
static hd_cycle burst_tick(void *self, hd_cycle now)
{
    while (source_tick(self, now) != HD_NEVER)
        continue;
    return HD_NEVER;
}

static hd_link random_link(uint64_t *seed, uint64_t most_latency)
{
    uint64_t latency = random_between(seed, 1, most_latency);
    return (hd_link){latency, random_between(seed, 1, 20)};
}

/* Sources feed a relay in their partition, which feeds a sink there or in another. */
static rig run_relay(uint64_t seed, bool lockstep, bool *trails)
{
    hd_error error;
    rig r = {.engine = hd_engine_new(lockstep)};
    const hd_clock *clocks[3];
    for (size_t i = 0; i < HD_COUNT(clocks); i++)
        clocks[i] = hd_engine_clock(r.engine, random_between(&seed, 2, 5) * 317 * HD_MHZ);
    hd_engine_open_partition(r.engine);
    hd_component *far_source =
        hd_engine_add(r.engine, &source_class, clocks[0], (uint64_t[]){0, 0}, NULL);
    hd_engine_open_partition(r.engine);
    hd_component *far_sink = hd_engine_add(r.engine, &sink_class, clocks[0], NULL, NULL);
    hd_engine_connect(r.engine, far_source, "out", far_sink, "in",
                      (hd_link){24, 1}); /* the window */
    relay *middle = (relay *)hd_engine_add(r.engine, &relay_class, clocks[1], NULL, NULL);
    const uint64_t sources = random_between(&seed, 1, 4), count = MOST / 4;
    const hd_link link = random_link(&seed, 4);
    hd_component *added[4];
    for (uint64_t i = 0; i < sources; i++) {
        added[i] =
            hd_engine_add(r.engine, &source_class, clocks[0], (uint64_t[]){101 * i, count}, NULL);
        added[i]->tick = random_between(&seed, 0, 1) ? burst_tick : source_tick;
    }
    for (uint64_t i = sources; i-- > 0;) /* so that what is sent later may be served sooner */
        hd_engine_connect(r.engine, added[i], "out", &middle->component, "in", link);
    if (random_between(&seed, 0, 1))
        hd_engine_open_partition(r.engine);
    r.sink = (sink *)hd_engine_add(r.engine, &sink_class, clocks[2], NULL, NULL);
    hd_engine_connect(r.engine, &middle->component, "out", &r.sink->component, "in",
                      random_link(&seed, 40));
    assert_ok(hd_engine_start(r.engine, &error), error);
    *trails = middle->in.far.trails;
    while (!hd_engine_quiet(r.engine))
        hd_engine_step(r.engine, hd_engine_next(r.engine));
    assert_int_equal(r.sink->count, sources * count);
    return r;
}

static void trailing_changes_nothing(void **state)
{
    (void)state;
    enum { RUNS = 400 };
    size_t trailed = 0;
    for (uint64_t seed = 1; seed <= RUNS; seed++) {
        bool trails = false;
        rig reference = run_relay(seed, true, &trails);
        assert_false(trails);
        rig windowed = run_relay(seed, false, &trails);
        trailed += trails;
        assert_memory_equal(windowed.sink->values, reference.sink->values,
                            sizeof reference.sink->values);
        assert_memory_equal(windowed.sink->cycles, reference.sink->cycles,
                            sizeof reference.sink->cycles);
        hd_engine_free(windowed.engine);
        hd_engine_free(reference.engine);
    }
    assert_true(trailed > RUNS / 2);
}

static hd_time activate(void *context, hd_time now)
{
    rig *r = context;
    hd_engine_step(r->engine, now);
    r->activations++;
    return hd_engine_next(r->engine);
}

static void systemc_is_activated_once_for_each_busy_window(void **state)
{
    (void)state;
    hd_error error;
    rig r = build((layout){1000, 1000, 1, 2, {.latency = 1000, .depth = 1}, false, false});
    hd_process *process = hd_process_new(activate, &r, &error);
    hd_time start = hd_kernel_time();
    assert_ok(hd_process_run(process, 0, &error), error);
    /* Send, receive, send on the credit, receive: 1 us apart. */
    assert_int_equal(r.activations, 4);
    assert_int_equal(hd_kernel_time() - start, 3000000);
    assert_true(hd_engine_ticks(r.engine) < 10);
    hd_process_free(process);
    hd_engine_free(r.engine);
}

static void accounts_get_their_share_of_a_counter(void **state)
{
    (void)state;
    rig r = run((layout){1000, 1000, 2, 7, {.latency = 1, .depth = 2}, false, false});
    uint64_t share = 0;
    hd_engine_close_account(r.engine, 1, &share);
    assert_int_equal(share, 2 * 3);
    hd_engine_close_account(r.engine, 1, &share);
    assert_int_equal(share, 0);
    hd_engine_free(r.engine);
}

static void wrong_wiring_is_named(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"wrong", "source.out sends number, but sink.wrong takes other"},
        {"absent", "sink has no input called 'absent'"}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_error error;
        hd_engine *engine = hd_engine_new(false);
        const hd_clock *clock = hd_engine_clock(engine, HD_MHZ);
        hd_component *from = hd_engine_add(engine, &source_class, clock, (uint64_t[]){0, 0}, NULL);
        hd_component *to = hd_engine_add(engine, &sink_class, clock, NULL, NULL);
        hd_engine_connect(engine, from, "out", to, cases[i][0], (hd_link){1, 1});
        assert_false(hd_engine_start(engine, &error));
        assert_string_equal(error.message, cases[i][1]);
        hd_engine_free(engine);
    }
}

static void a_blocked_component_sleeps_on_the_bench(void **state)
{
    (void)state;
    hd_error error;
    number value = 0;
    assert_null(hd_bench_new(&source_class, (hd_bench_options){.params = "count=1001"}, &error));
    hd_bench *bench =
        hd_bench_new(&source_class, (hd_bench_options){.params = "first=7 count=2"}, &error);
    hd_bench_run_to(bench, 20);
    assert_int_equal(hd_bench_next_wake(bench), HD_NEVER);
    assert_int_equal(hd_bench_take(bench, "out", &value).sent_at, 0);
    assert_int_equal(hd_bench_take(bench, "out", &value).sent_at, 21);
    assert_int_equal(value, 8);
    assert_int_equal(hd_bench_take(bench, "out", &value).sent_at, HD_NEVER);
    assert_int_equal(hd_bench_counter(bench, "sent"), 2);
    hd_bench_free(bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deep_port_runs_at_full_rate),
        cmocka_unit_test(a_credit_takes_as_long_as_the_message),
        cmocka_unit_test(a_message_shows_at_the_receivers_next_edge),
        cmocka_unit_test(senders_are_served_by_arrival_then_by_connection),
        cmocka_unit_test(windows_and_partitions_change_nothing),
        cmocka_unit_test(trailing_changes_nothing),
        cmocka_unit_test(systemc_is_activated_once_for_each_busy_window),
        cmocka_unit_test(accounts_get_their_share_of_a_counter),
        cmocka_unit_test(wrong_wiring_is_named),
        cmocka_unit_test(a_blocked_component_sleeps_on_the_bench),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
