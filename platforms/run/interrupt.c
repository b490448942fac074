#include "platforms/run/interrupt.h"

#include "base/bits.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static const int signals[] = {SIGINT, SIGTERM};

/* Global because a signal belongs to the process, and its handler is given no context. */
static struct {
    hd_gpu *_Atomic gpu;
    atomic_int signal;
    pid_t owner;
    sem_t arrived;
    void (*end)(void *context);
    void *context;
} interrupt_watch;

static void handle(int number)
{
    int saved = errno;
    hd_gpu *gpu = interrupt_watch.gpu;
    if (gpu && getpid() == interrupt_watch.owner) {
        interrupt_watch.signal = number;
        hd_gpu_interrupt(gpu);
        sem_post(&interrupt_watch.arrived);
    } else { /* a forked child, or a run that is over */
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        raise(number);
    }
    errno = saved;
}

void hd_interrupt_watch(hd_gpu *gpu)
{
    if (!interrupt_watch.owner)
        sem_init(&interrupt_watch.arrived, 0, 0);
    interrupt_watch.owner = getpid();
    interrupt_watch.signal = 0;
    interrupt_watch.gpu = gpu;
    for (size_t i = 0; i < HD_COUNT(signals); i++) {
        struct sigaction before, ours = {.sa_handler = handle, .sa_flags = SA_RESTART};
        if (sigaction(signals[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(signals[i], &ours, NULL);
    }
}

static void *await_signal(void *unused)
{
    while (sem_wait(&interrupt_watch.arrived) != 0)
        continue;
    interrupt_watch.end(interrupt_watch.context);
    return unused;
}

bool hd_interrupt_call(void (*end)(void *context), void *context)
{
    interrupt_watch.end = end;
    interrupt_watch.context = context;
    /* The thread starts with every signal blocked, so that none of the program's lands on it. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_t thread;
    bool started = pthread_create(&thread, NULL, await_signal, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started && pthread_detach(thread) == 0;
}

int hd_interrupt_signal(void)
{
    return interrupt_watch.signal;
}

void hd_interrupt_forget(const hd_gpu *gpu)
{
    if (interrupt_watch.gpu == gpu)
        interrupt_watch.gpu = NULL;
}
