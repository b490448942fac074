#include "ports/workers.h"

#include "base/bits.h"

#include <fenv.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

/* Longer than the host's turn between two windows, and about what it costs to sleep and wake. */
enum { SPIN_NANOSECONDS = 200 * 1000, SELFISH_NANOSECONDS = 20 * 1000 };

typedef enum {
    IDLE,
    ASLEEP, /* idle, until `call` is posted */
    OFFERED,
    WORKING,
    AWAITED, /* working, and the caller sleeps until `answer` is posted */
    DISMISSED,
} worker_state;

typedef struct {
    alignas(2 * HD_HOST_LINE) _Atomic worker_state state; /* hosts fetch lines in pairs */
    sem_t call, answer;
    pthread_t thread;
    const hd_workers *all;
} worker;

struct hd_workers {
    hd_job_function *job;
    void *context;
    unsigned wanted, threads; /* both count the caller */
    bool spin;
    pid_t process;
    worker workers[]; /* by thread */
};

unsigned hd_quota_cores(const char *path)
{
    char line[64] = "", *rest = NULL;
    FILE *file = fopen(path, "re");
    if (!file)
        return UINT_MAX;
    uint64_t quota = fgets(line, sizeof line, file) ? strtoull(line, &rest, 10) : 0;
    uint64_t period = quota ? strtoull(rest, NULL, 10) : 0;
    fclose(file);
    return period ? (unsigned)hd_min(hd_div_ceil(quota, period), UINT_MAX) : UINT_MAX;
}

unsigned hd_host_cores(void)
{
    cpu_set_t cores[8]; /* of 1,024 each */
    if (sched_getaffinity(0, sizeof cores, cores) != 0)
        return 1;
    return (unsigned)hd_min((uint64_t)CPU_COUNT_S(sizeof cores, cores),
                            hd_quota_cores("/sys/fs/cgroup/cpu.max"));
}

static uint64_t read_clock(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

uint64_t hd_host_time(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

/* ---- Waiting */

static void relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* What it waits for may itself be waiting for this core, so it soon starts to give way. */
static void spin_while(const worker *w, worker_state state)
{
    enum { LOOKS = 64 }; /* for each at the clock */
    for (uint64_t start = 0, spent = 0; w->all->spin && spent < SPIN_NANOSECONDS;) {
        for (int i = 0; i < LOOKS; i++, relax())
            if (atomic_load_explicit(&w->state, memory_order_relaxed) != state)
                return;
        uint64_t now = hd_host_time();
        start = start ? start : now;
        spent = now - start;
        if (spent > SELFISH_NANOSECONDS)
            sched_yield();
    }
}

static bool change(worker *w, worker_state from, worker_state to)
{
    return atomic_compare_exchange_strong(&w->state, &from, to);
}

static void wait_while(worker *w, worker_state state, worker_state asleep, sem_t *alarm)
{
    spin_while(w, state);
    if (atomic_load(&w->state) == state && change(w, state, asleep))
        while (sem_wait(alarm) != 0)
            continue; /* a signal of the program's */
}

/* ---- A worker's life */

static void *work(void *self)
{
    worker *w = self;
    const hd_workers *all = w->all;
    fesetenv(FE_DFL_ENV);
    for (;;) {
        wait_while(w, IDLE, ASLEEP, &w->call);
        if (change(w, OFFERED, WORKING)) {
            all->job(all->context, (unsigned)(w - all->workers));
            if (atomic_exchange(&w->state, IDLE) == AWAITED)
                sem_post(&w->answer);
        } else if (atomic_load(&w->state) == DISMISSED) {
            return NULL;
        }
    }
}

static void tell(worker *w, worker_state state)
{
    if (atomic_exchange(&w->state, state) == ASLEEP)
        sem_post(&w->call);
}

static bool start(hd_workers *all, worker *w)
{
    w->all = all;
    atomic_init(&w->state, IDLE);
    sem_init(&w->call, 0, 0);
    sem_init(&w->answer, 0, 0);
    if (pthread_create(&w->thread, NULL, work, w) != 0)
        return false;
    pthread_setname_np(w->thread, "heddle worker");
    return true;
}

/* A thread's own faults stay open, for whoever reports crashes. */
static void start_all(hd_workers *all)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < HD_COUNT(faults); i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    all->process = getpid();
    all->threads = 1;
    while (all->threads < all->wanted && start(all, &all->workers[all->threads]))
        all->threads++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

hd_workers *hd_workers_new(unsigned threads, hd_job_function *job, void *context)
{
    hd_workers *all = aligned_alloc(alignof(hd_workers), sizeof *all + threads * sizeof(worker));
    if (!all)
        return NULL;
    *all = (hd_workers){
        .job = job, .context = context, .wanted = threads, .spin = threads <= hd_host_cores()};
    start_all(all);
    return all;
}

void hd_workers_revive(hd_workers *workers)
{
    if (workers->process != getpid())
        start_all(workers);
}

void hd_workers_free(hd_workers *workers)
{
    for (unsigned i = 1; workers && workers->process == getpid() && i < workers->threads; i++) {
        tell(&workers->workers[i], DISMISSED);
        pthread_join(workers->workers[i].thread, NULL);
    }
    free(workers);
}

/* ---- The caller's side */

uint64_t hd_workers_run(hd_workers *workers, unsigned threads)
{
    threads = (unsigned)hd_min(threads, workers->threads);
    for (unsigned i = 1; i < threads; i++)
        tell(&workers->workers[i], OFFERED);
    workers->job(workers->context, 0);
    uint64_t took_part = 1;
    for (unsigned i = 1; i < threads; i++) {
        worker *w = &workers->workers[i];
        if (atomic_load(&w->state) == OFFERED && change(w, OFFERED, IDLE))
            continue;
        wait_while(w, WORKING, AWAITED, &w->answer);
        took_part |= hd_bit(i);
    }
    return took_part;
}

uint64_t hd_workers_cpu_time(const hd_workers *workers)
{
    uint64_t time = 0;
    clockid_t clock;
    for (unsigned i = 1; i < workers->threads; i++)
        if (pthread_getcpuclockid(workers->workers[i].thread, &clock) == 0)
            time += read_clock(clock);
    return time;
}
