/* Windows on several threads, with a mesh of nodes that pass numbers on at random. */
#include "ports/engine.h"
#include "ports/workers.h"
#include "tests/testing.h"

#include <fenv.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    uint64_t value, hops;
} token;
static HD_DEFINE_MESSAGE(token);

enum { NODES = 24, OUTSIDE = 0, FOLLOWER = 1, TOKENS = 40, HOPS = 20 };

/* What the nodes have seen of the threads that tick them. */
typedef struct {
    pthread_t caller;
    bool awaits_worker; /* the caller stalls until one has come, however busy the host is */
    atomic_bool worker_came, takes_signals, rounds_wrongly;
} witness;

typedef struct {
    hd_component component;
    hd_in in;
    hd_out out, to_outside;
    witness *witness;
    uint64_t digest, made, ended;
    bool left_caller;
} node;

static void bear_witness(node *n, hd_cycle now)
{
    witness *w = n->witness;
    if (fegetround() != FE_TONEAREST)
        w->rounds_wrongly = true;
    if (pthread_equal(pthread_self(), w->caller)) {
        while (w->awaits_worker && n->component.instance > FOLLOWER && now == 1 && !w->worker_came)
            usleep(100);
    } else if (!n->left_caller) {
        sigset_t blocked;
        pthread_sigmask(SIG_BLOCK, NULL, &blocked);
        if (!sigismember(&blocked, SIGINT) || !sigismember(&blocked, SIGALRM))
            w->takes_signals = true;
        w->worker_came = n->left_caller = true;
    }
}

/* A token that finds no room ends here, so that the mesh cannot lock. */
static void pass_on(node *n, token t)
{
    hd_out *out = t.value % NODES == OUTSIDE ? &n->to_outside : &n->out;
    if (!t.hops-- || !hd_can_send(out))
        n->ended++;
    else
        *(token *)hd_send_to(out, t.value / NODES % out->receiver_count, t.value % 3) = t;
}

static hd_cycle node_tick(void *self, hd_cycle now)
{
    node *n = self;
    bear_witness(n, now);
    for (const token *t; (t = hd_peek(&n->in)); hd_take(&n->in)) {
        n->digest += t->value + now;
        pass_on(n, (token){n->digest = random_next(&n->digest), t->hops});
    }
    if (n->made == TOKENS || !hd_can_send(&n->out))
        return HD_NEVER;
    n->made++;
    pass_on(n, (token){random_next(&n->digest), HOPS});
    return now + 1;
}

static const hd_class node_class = {
    .name = "node",
    .size = sizeof(node),
    .ports =
        HD_PORTS(HD_IN(node, in, token), HD_OUT(node, out, token), HD_OUT(node, to_outside, token)),
    .tick = node_tick,
};

typedef struct {
    hd_engine *engine;
    node *nodes[NODES];
    witness witness;
} mesh;

static void connect_node(const mesh *m, size_t from, hd_link link)
{
    hd_component *sender = &m->nodes[from]->component;
    for (size_t to = OUTSIDE + 1; to < NODES; to++)
        if (to != from)
            hd_engine_connect(m->engine, sender, "out", &m->nodes[to]->component, "in", link);
    hd_engine_connect(m->engine, sender, "to_outside",
                      &m->nodes[from == OUTSIDE ? FOLLOWER : OUTSIDE]->component, "in", link);
}

static mesh *mesh_new(uint64_t seed, hd_threading threading, bool lockstep)
{
    hd_error error;
    mesh *m = test_calloc(1, sizeof *m);
    m->witness.caller = pthread_self();
    m->engine = hd_engine_new(lockstep);
    const hd_clock *clock = hd_engine_clock(m->engine, random_between(&seed, 300, 2000) * HD_MHZ);
    for (size_t i = 0; i < NODES; i++) {
        if (i != OUTSIDE)
            (i == FOLLOWER ? hd_engine_open_follower : hd_engine_open_partition)(m->engine);
        m->nodes[i] = (node *)hd_engine_add(m->engine, &node_class, clock, NULL, NULL);
        m->nodes[i]->witness = &m->witness;
        m->nodes[i]->digest = random_next(&seed);
    }
    hd_link link = {random_between(&seed, 2, 30), random_between(&seed, 2, 200)};
    for (size_t i = 0; i < NODES; i++)
        connect_node(m, i, link);
    assert_ok(hd_engine_start(m->engine, &error), error);
    assert_true(hd_engine_set_threads(m->engine, threading));
    return m;
}

static void mesh_free(mesh *m)
{
    hd_engine_free(m->engine);
    test_free(m);
}

static void step(const mesh *m)
{
    hd_engine_step(m->engine, hd_engine_next(m->engine));
}

/* Runs until every token has ended, and gives a digest of who saw which, and when. */
static uint64_t run(const mesh *m)
{
    for (;; step(m)) {
        uint64_t ended = 0, digest = 0;
        for (size_t i = 0; i < NODES; i++) {
            ended += m->nodes[i]->ended;
            digest = random_next(&digest) ^ m->nodes[i]->digest;
        }
        if (ended == (uint64_t)NODES * TOKENS)
            return digest;
    }
}

static uint64_t digest_of(uint64_t seed, unsigned threads, bool lockstep)
{
    mesh *m = mesh_new(seed, (hd_threading){threads, 0}, lockstep);
    uint64_t digest = run(m);
    mesh_free(m);
    return digest;
}

static mesh *mesh_that_a_worker_ran(void)
{
    mesh *m = mesh_new(1, (hd_threading){3, 0}, false);
    m->witness.awaits_worker = true;
    assert_int_equal(run(m), digest_of(1, 1, false));
    assert_true(m->witness.worker_came && hd_engine_parallel_seconds(m->engine) > 0);
    return m;
}

/* Those whose state, as Linux tells it, is one of `states`. */
static size_t count_workers(const char *states)
{
    glob_t found;
    size_t count = 0;
    assert_int_equal(glob("/proc/self/task/*/stat", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        FILE *file = fopen(found.gl_pathv[i], "r");
        char state = 0;
        count +=
            file && fscanf(file, "%*s (heddle worker) %c", &state) == 1 && strchr(states, state);
        if (file)
            fclose(file);
    }
    globfree(&found);
    return count;
}

static void any_number_of_threads_agrees_with_lockstep(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        uint64_t reference = digest_of(seed, 1, true);
        for (const unsigned *threads = (const unsigned[]){1, 2, 3, 8, 0}; *threads; threads++)
            assert_int_equal(digest_of(seed, *threads, false), reference);
    }
}

static void windows_may_be_shared_or_not_in_any_order(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 12; seed++) {
        mesh *m = mesh_new(seed, (hd_threading){5, 1 + seed % 3}, false);
        assert_int_equal(run(m), digest_of(seed, 1, false));
        mesh_free(m);
    }
}

static void outside_components_and_followers_stay_with_the_caller(void **state)
{
    (void)state;
    mesh *m = mesh_that_a_worker_ran();
    assert_false(m->nodes[OUTSIDE]->left_caller || m->nodes[FOLLOWER]->left_caller);
    mesh_free(m);
}

static void the_program_keeps_its_signals_and_its_rounding(void **state)
{
    (void)state;
    fesetround(FE_UPWARD);
    mesh *m = mesh_that_a_worker_ran();
    int rounding = fegetround();
    fesetround(FE_TONEAREST);
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    assert_int_equal(rounding, FE_UPWARD);
    assert_false(m->witness.rounds_wrongly);
    assert_false(m->witness.takes_signals || sigismember(&blocked, SIGINT));
    mesh_free(m);
}

/* Either loop would last until the test's time is up. */
static void workers_sleep_while_it_is_idle_and_end_with_it(void **state)
{
    (void)state;
    mesh *m = mesh_that_a_worker_ran();
    while (count_workers("S") != 2)
        usleep(1000);
    mesh_free(m);
    while (count_workers("RSD"))
        usleep(1000);
}

static void little_work_starts_no_worker(void **state)
{
    (void)state;
    mesh *m = mesh_new(1, (hd_threading){8, 1000}, false);
    run(m);
    assert_int_equal(count_workers("RSD"), 0);
    assert_true(hd_engine_parallel_seconds(m->engine) == 0);
    mesh_free(m);
}

static void a_forked_child_goes_on_without_the_workers(void **state)
{
    (void)state;
#ifdef __SANITIZE_THREAD__
    skip(); /* it allows no new thread after a fork */
#endif
    uint64_t reference = digest_of(2, 1, false);
    mesh *m = mesh_new(2, (hd_threading){3, 0}, false);
    while (hd_engine_parallel_seconds(m->engine) == 0)
        step(m);
    pid_t child = fork();
    bool agrees = run(m) == reference;
    mesh_free(m);
    if (child == 0)
        _exit(!agrees);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(agrees && status == 0);
}

static unsigned threads_for(unsigned wanted, bool lockstep)
{
    mesh *m = mesh_new(0, (hd_threading){wanted, 0}, lockstep);
    unsigned threads = hd_engine_threads(m->engine);
    mesh_free(m);
    return threads;
}

static void the_count_is_bounded_by_affinity_and_partitions(void **state)
{
    (void)state;
    cpu_set_t all, one;
    assert_int_equal(sched_getaffinity(0, sizeof all, &all), 0);
    assert_int_equal(threads_for(0, false), hd_min(hd_host_cores(), HD_USUAL_THREADS));
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    unsigned by_default = threads_for(0, false), asked_for = threads_for(1000, false);
    sched_setaffinity(0, sizeof all, &all);
    assert_int_equal(by_default, 1);
    assert_int_equal(asked_for, NODES - 2);
    assert_int_equal(threads_for(4, true), 1);
}

static void a_containers_quota_counts_as_cores(void **state)
{
    (void)state;
    const struct {
        const char *text;
        unsigned cores;
    } cases[] = {{"200000 100000\n", 2}, {"50000 100000\n", 1}, {"max 100000\n", UINT_MAX}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        FILE *file = tmpfile();
        assert_true(file && fputs(cases[i].text, file) >= 0 && fflush(file) == 0);
        char path[64];
        snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
        assert_int_equal(hd_quota_cores(path), cases[i].cores);
        fclose(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(little_work_starts_no_worker),
        cmocka_unit_test(any_number_of_threads_agrees_with_lockstep),
        cmocka_unit_test(windows_may_be_shared_or_not_in_any_order),
        cmocka_unit_test(outside_components_and_followers_stay_with_the_caller),
        cmocka_unit_test(the_program_keeps_its_signals_and_its_rounding),
        cmocka_unit_test(workers_sleep_while_it_is_idle_and_end_with_it),
        cmocka_unit_test(a_forked_child_goes_on_without_the_workers),
        cmocka_unit_test(the_count_is_bounded_by_affinity_and_partitions),
        cmocka_unit_test(a_containers_quota_counts_as_cores),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
