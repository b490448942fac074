#include "ports/systemc/kernel.h"

extern "C" {
#include "base/error.h"
}

#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <systemc>

#include <memory>
#include <mutex>

// libsystemc has a main() that calls sc_main, so a program with its own main() needs one to link.
// A SystemC program's own sc_main takes the place of this.
extern "C" __attribute__((weak, visibility("default"))) int sc_main(int /*argc*/, char * /*argv*/[])
{
    return 1;
}

struct hd_process {
    sc_core::sc_event due;
};

namespace
{

// SystemC has one kernel for each process, and no lock of its own.
std::mutex &kernel_lock()
{
    static std::mutex lock;
    return lock;
}

sc_core::sc_time picoseconds(hd_time count)
{
    return {static_cast<double>(count), sc_core::SC_PS};
}

template <class Work> bool with_kernel(hd_error *error, Work work)
{
    try {
        const std::lock_guard<std::mutex> guard(kernel_lock());
        work();
        return true;
    } catch (const std::exception &failure) {
        return hd_fail(error, HD_ERROR_UNSUPPORTED, "SystemC: %s", failure.what());
    }
}

} // namespace

hd_process *hd_process_new(hd_activation *activation, void *context, hd_error *error)
{
    hd_process *result = nullptr;
    with_kernel(error, [&] {
        auto process = std::make_unique<hd_process>();
        sc_core::sc_spawn_options options;
        options.spawn_method();
        options.dont_initialize();
        options.set_sensitivity(&process->due);
        auto method = [activation, context, due = &process->due] {
            const hd_time delay = activation(context);
            if (delay != HD_NEVER)
                due->notify(picoseconds(delay));
        };
        sc_core::sc_spawn(method, sc_core::sc_gen_unique_name("heddle"), &options);
        result = process.release();
    });
    return result;
}

// The method stays with the kernel, but with its event gone it never runs again.
void hd_process_free(hd_process *process)
{
    const std::lock_guard<std::mutex> guard(kernel_lock());
    delete process;
}

bool hd_process_run(hd_process *process, hd_time delay, hd_error *error)
{
    return with_kernel(error, [&] {
        process->due.notify(picoseconds(delay));
        sc_core::sc_start();
    });
}

hd_time hd_kernel_time(void)
{
    const std::lock_guard<std::mutex> guard(kernel_lock());
    return sc_core::sc_time_stamp().value() / picoseconds(1).value();
}
