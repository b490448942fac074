/* The life of the run inside someone else's process: its start, its lock and its end. */
#include "platforms/cuda/context.h"

#include "base/host_time.h"
#include "platforms/config/config.h"
#include "platforms/cuda/device_code.h"
#include "platforms/run/interrupt.h"

#include <fenv.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

typedef struct {
    hd_cuda_thread api;
    unsigned locks_held;
    bool in_callback;
    fenv_t program_fenv; /* -ffast-math sets flush-to-zero, which would change our results */
    locale_t program_locale;
} thread_state;

/* All three are ready before any constructor runs, and outlast every destructor. */
static hd_cuda_process process = {.devices[0].process = &process};
static pthread_mutex_t context_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local thread_state thread;

hd_cuda_thread *hd_cuda_this_thread(void)
{
    return &thread.api;
}

static void use_default_environment(void)
{
    fegetenv(&thread.program_fenv);
    fesetenv(FE_DFL_ENV);
    /* The C library hands out one static "C" locale: there is nothing to free. */
    thread.program_locale = uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void use_program_environment(void)
{
    fesetenv(&thread.program_fenv);
    uselocale(thread.program_locale);
}

static void take_lock(void)
{
    if (pthread_mutex_trylock(&context_lock) == 0)
        return;
    process.contenders++;
    pthread_mutex_lock(&context_lock);
    process.contenders--;
    process.entries++;
}

hd_cuda *hd_cuda_lock(void)
{
    take_lock();
    if (thread.locks_held++ == 0) {
        use_default_environment();
        if (process.device_count)
            process.program_seconds += hd_host_seconds() - process.left_at;
    }
    return &process.devices[thread.api.device];
}

void hd_cuda_unlock(hd_cuda *const *cuda)
{
    (*cuda)->process->calls++;
    if (--thread.locks_held == 0) {
        process.left_at = hd_host_seconds();
        use_program_environment();
    }
    pthread_mutex_unlock(&context_lock);
}

cudaError_t hd_cuda_give_way(hd_cuda *cuda)
{
    if (!process.contenders || process.exiting)
        return cudaSuccess;
    const unsigned entries = process.entries;
    process.giving_way++;
    process.left_at = hd_host_seconds();
    for (unsigned i = 0; i < thread.locks_held; i++)
        pthread_mutex_unlock(&context_lock);
    while (process.entries == entries) /* a mutex is not fair, and would come straight back */
        sched_yield();
    for (unsigned i = 0; i < thread.locks_held; i++)
        take_lock();
    process.giving_way--;
    HD_CUDA_REQUIRE(!process.unavailable, process.unavailable);
    HD_CUDA_REQUIRE(!cuda->fault, cuda->fault);
    return cudaSuccess;
}

void hd_cuda_call_program(void (*function)(void *), void *argument)
{
    use_program_environment();
    thread.in_callback = true;
    function(argument);
    thread.in_callback = false;
    use_default_environment();
}

cudaError_t hd_cuda_find_device(const hd_cuda *cuda, int ordinal, hd_cuda **device)
{
    HD_CUDA_REQUIRE(ordinal >= 0 && ordinal < cuda->process->device_count, cudaErrorInvalidDevice);
    *device = &cuda->process->devices[ordinal];
    return cudaSuccess;
}

uint64_t hd_cuda_parameter(const hd_cuda *cuda, const char *name)
{
    return hd_config_get(hd_gpu_config(cuda->gpu), name);
}

/* ---- The end of the run */

/* Gives the exit status. */
static int finish_runs(const hd_cuda *cuda)
{
    int worst = 0;
    HD_CUDA_EACH_DEVICE(device, cuda) {
        if (hd_interrupt_signal())
            hd_gpu_interrupt(device->gpu);
        hd_run_note_program_time(device->run, process.program_seconds);
        int status = hd_run_finish(device->run);
        worst = status > worst ? status : worst;
    }
    return worst;
}

/* Runs none of the program's code: its exit handlers too might use half-computed data. */
static _Noreturn void end_program(hd_cuda *cuda)
{
    (void)fflush(stdout);
    int status = finish_runs(cuda);
    (void)fcloseall(); /* unlike fflush(NULL), it waits for no thread that is reading a stream */
    _exit(status);
}

static void end_on_interrupt(void *unused)
{
    (void)unused;
    end_program(hd_cuda_lock());
}

/* A library's destructor runs after the program's exit handlers and static destructors, which may
 * still use the GPU. Hardware would drop the work in flight; the user wants it measured. */
__attribute__((destructor)) static void finish_at_exit(void)
{
    HD_CUDA_LOCK(cuda);
    if (!cuda->run || cuda->process->unavailable)
        return;
    cuda->process->exiting = true;
    (void)fflush(stdout);
    if (!cuda->fault && !thread.in_callback)
        hd_cuda_wait_for_all_devices(cuda);
    finish_runs(cuda);
    cuda->process->unavailable = cudaErrorCudartUnloading;
}

/* ---- Its start */

/* As on hardware, a child cannot use its parent's GPU. The lock's holder may not exist here. */
static void disown_after_fork(void)
{
    context_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    process.unavailable = cudaErrorInitializationError;
}

/* Each device is a run of its own, with its own summary and files. */
static bool start_device(int ordinal)
{
    hd_error error;
    hd_run *run = hd_run_from_environment(&error);
    if (!run)
        return false;
    hd_cuda *device = &process.devices[ordinal];
    *device =
        (hd_cuda){.process = &process, .ordinal = ordinal, .run = run, .gpu = hd_run_gpu(run)};
    hd_gpu_set_device(device->gpu, (unsigned)ordinal);
    hd_cuda_offer_device_runtime(device);
    process.device_count++;
    return true;
}

static void start_runs(hd_cuda *first)
{
    bool started = pthread_atfork(NULL, NULL, disown_after_fork) == 0 && start_device(0);
    for (int i = 1; started && i < (int)hd_cuda_parameter(first, "host.devices"); i++)
        started = start_device(i);
    if (started)
        hd_run_on_interrupt(first->run, end_on_interrupt, NULL);
    else
        process.unavailable = cudaErrorInitializationError;
}

cudaError_t hd_cuda_admit(hd_cuda *cuda, bool despite_fault)
{
    HD_CUDA_REQUIRE(!thread.in_callback, cudaErrorNotPermitted);
    if (!cuda->run && !cuda->process->unavailable)
        start_runs(cuda);
    HD_CUDA_REQUIRE(!cuda->process->unavailable, cuda->process->unavailable);
    if (hd_run_must_end(cuda->run))
        end_program(cuda);
    if (!thread.api.driver_call)
        thread.api.admitted = cuda->held_by_runtime = true;
    HD_CUDA_REQUIRE(!cuda->fault || despite_fault, cuda->fault);
    return cudaSuccess;
}

/* ---- Failing */

cudaError_t hd_cuda_warn(hd_cuda *cuda, cudaError_t code, const char *format, ...)
{
    hd_error warning;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(warning.message, sizeof warning.message, format, arguments);
    va_end(arguments);
    hd_error_append(&warning, " (the program gets %s)",
                    thread.api.driver_call ? hd_cuda_driver_error_name(code)
                                           : cudaGetErrorName(code));
    hd_run_warn(cuda->run, warning.message);
    return hd_cuda_raise(code);
}

/* Whether hardware would give the same error, and the program is still there to get it. */
static bool is_for_the_program(const hd_error *error)
{
    return error->status >= HD_ERROR_LAUNCH_SHAPE && error->status <= HD_ERROR_ASSERTION &&
           !process.exiting;
}

cudaError_t hd_cuda_refuse(hd_cuda *cuda, cudaError_t code, const hd_error *error)
{
    if (!is_for_the_program(error)) {
        hd_run_fail(cuda->run, error);
    } else if (hd_cuda_parameter(cuda, "host.expects_errors")) {
        hd_run_excuse(cuda->run, error);
    } else {
        hd_run_fail(cuda->run, error);
        hd_run_note(cuda->run,
                    "if the program means to cause this, add --set host.expects_errors=true");
    }
    hd_cuda_say_where_ptx_is(cuda, error);
    return hd_cuda_raise(code);
}

cudaError_t hd_cuda_failed(hd_cuda *cuda, const hd_error *error)
{
    cudaError_t code = hd_cuda_refuse(cuda, hd_cuda_error_for(error->status), error);
    if (!process.exiting && (hd_run_must_end(cuda->run) || error->status == HD_ERROR_DEADLOCK))
        end_program(cuda);
    if (hd_gpu_stopped(cuda->gpu) && !cuda->fault) {
        HD_CUDA_EACH_DEVICE(device, cuda) /* the others may be waiting for this one */
            device->fault = code;
        if (code == cudaErrorIllegalAddress && process.device_count > 1)
            hd_run_note(cuda->run, "a kernel can use another device's memory only after "
                                   "cudaDeviceEnablePeerAccess");
        hd_cuda_abandon_callbacks(cuda);
    }
    return hd_cuda_raise(code);
}

cudaError_t hd_cuda_unsupported(const char *what)
{
    HD_CUDA_ENTER_QUERY(cuda);
    hd_error error;
    hd_error_set(&error, HD_ERROR_UNSUPPORTED,
                 "the program uses %s, which Heddle does not implement; docs/%s lists what it "
                 "does",
                 what, thread.api.driver_call ? "driver-api.md" : "cuda.md");
    return hd_cuda_refuse(cuda, cudaErrorNotSupported, &error);
}

cudaError_t hd_cuda_unsupported_number(const char *what, int number)
{
    char text[128];
    (void)snprintf(text, sizeof text, "%s %d", what, number);
    return hd_cuda_unsupported(text);
}
