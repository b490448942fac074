#include "ports/systemc/kernel.h"

extern "C" {
#include "base/error.h"
}

#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "ports/systemc/time.hpp"

#include <cstdio>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>

// libsystemc has a main() that calls sc_main, so a program with its own main() needs one to link.
// A SystemC program's own sc_main takes the place of this.
extern "C" __attribute__((weak, visibility("default"))) int sc_main(int /*argc*/, char * /*argv*/[])
{
    std::fputs(
        "heddle: the program has no sc_main that libsystemc can see; define one, with default "
        "visibility\n",
        stderr);
    return 1;
}

struct hd_process {
    hd_activation *activation = nullptr;
    void *context = nullptr;
    sc_core::sc_event event;
    std::optional<heddle::time_scale> scale;
    hd_time due = HD_NEVER;
    hd_time stood = 0;      // its own time when that last stood still,
    sc_core::sc_time since; // and the kernel's when it moved again
    bool moving = false, active = false, owns_kernel = false;
};

namespace
{

// SystemC has one kernel for each process, and no lock of its own.
std::recursive_mutex &kernel_lock()
{
    static std::recursive_mutex lock;
    return lock;
}

template <class Work> bool with_kernel(hd_error *error, Work work)
{
    try {
        const std::lock_guard<std::recursive_mutex> guard(kernel_lock());
        work();
        return true;
    } catch (const std::exception &failure) {
        return hd_fail(error, HD_ERROR_UNSUPPORTED, "SystemC: %s", failure.what());
    }
}

void set_moving(hd_process &process)
{
    if (!process.scale)
        process.scale.emplace();
    process.since = sc_core::sc_time_stamp();
    process.moving = true;
}

void schedule(hd_process &process)
{
    const sc_core::sc_time at =
        process.since + process.scale->kernel_time(process.due - process.stood);
    process.event.notify(at - std::min(at, sc_core::sc_time_stamp()));
}

// A tick of a coarse kernel may hold several of the process's instants.
void activate(hd_process &process)
{
    hd_time last = 0;
    process.active = true;
    while (process.due <= hd_process_now(&process)) {
        last = process.due;
        process.due = process.activation(process.context, last);
    }
    process.active = false;
    if (process.due != HD_NEVER) {
        schedule(process);
    } else if (process.owns_kernel) {
        process.stood = last;
        process.moving = false;
        sc_core::sc_pause(); // someone's clock may be running
    }
}

} // namespace

hd_process *hd_process_new(hd_activation *activation, void *context, hd_error *error)
{
    hd_process *result = nullptr;
    with_kernel(error, [&] {
        auto process = std::make_unique<hd_process>();
        process->activation = activation;
        process->context = context;
        sc_core::sc_spawn_options options;
        options.spawn_method();
        options.dont_initialize();
        options.set_sensitivity(&process->event);
        sc_core::sc_spawn([self = process.get()] { activate(*self); },
                          sc_core::sc_gen_unique_name("heddle"), &options);
        result = process.release();
    });
    return result;
}

// The method stays with the kernel, but with its event gone it never runs again.
void hd_process_free(hd_process *process)
{
    const std::lock_guard<std::recursive_mutex> guard(kernel_lock());
    delete process;
}

bool hd_process_run(hd_process *process, hd_time first, hd_error *error)
{
    return with_kernel(error, [&] {
        process->owns_kernel = true;
        set_moving(*process);
        hd_process_wake(process, first);
        do // a model may pause the kernel too
            sc_core::sc_start();
        while (process->moving && sc_core::sc_get_status() == sc_core::SC_PAUSED &&
               sc_core::sc_pending_activity());
        if (process->moving)
            throw std::runtime_error("a model called sc_stop while the GPU had work to do");
    });
}

bool hd_kernel_elaborate(hd_error *error)
{
    return with_kernel(error, [] {
        if (sc_core::sc_get_status() == sc_core::SC_ELABORATION)
            sc_core::sc_start(sc_core::SC_ZERO_TIME);
    });
}

void hd_process_release(hd_process *process)
{
    process->event.cancel();
    process->due = HD_NEVER;
    set_moving(*process);
}

hd_time hd_process_now(const hd_process *process)
{
    if (!process->moving)
        return process->stood;
    return process->stood + process->scale->picoseconds(sc_core::sc_time_stamp() - process->since);
}

void hd_process_wake(hd_process *process, hd_time time)
{
    if (!process->moving || process->active || time >= process->due)
        return;
    process->due = time;
    schedule(*process);
}

hd_time hd_kernel_time(void)
{
    const std::lock_guard<std::recursive_mutex> guard(kernel_lock());
    return heddle::time_scale().picoseconds(sc_core::sc_time_stamp());
}
