// A GPU with a CPU that drives it, and the way that cases are run.
#pragma once

#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <heddle/driver.h>
#include <heddle/tlm.hpp>
#include <tlm_utils/simple_initiator_socket.h>

#include <array>
#include <functional>
#include <sstream>

using sc_core::SC_NS;
using sc_core::sc_time;
using sc_core::sc_time_stamp;

// A copy, since sc_time_stamp() gives a reference that moves on.
inline sc_time time_now()
{
    return sc_time_stamp();
}

#define CHECK(condition) ((condition) ? void() : failed(__FILE__, __LINE__, #condition))
#define CHECK_EQUAL(got, wanted) check_equal(got, wanted, __FILE__, __LINE__, #got)

[[noreturn]] void failed(const char *file, int line, const std::string &what);

template <class Got, class Wanted>
void check_equal(const Got &got, const Wanted &wanted, const char *file, int line, const char *what)
{
    if (got == static_cast<Got>(wanted))
        return;
    std::ostringstream text;
    text << what << " is " << got << ", not " << wanted;
    failed(file, line, text.str());
}

// SystemC elaborates once, so each case runs in a process of its own.
struct test_case {
    const char *name;
    void (*run)();
};
#define CASE(function)      \
    {                       \
#function, function \
    }

std::vector<test_case> memory_cases();
std::vector<test_case> device_cases();
std::vector<test_case> accellera_cases();

// At 1 GHz, with an L2 so small that lines leave it all the time.
heddle::config small_gpu(const std::string &base = "tiny");

constexpr std::uint64_t window_size = 1 << 20, reserved_size = 256 << 10;
constexpr hd_dim one = {1, 1, 1}, warp = {32, 1, 1};

// The CPU reaches memory through the GPU's own socket, by blocking calls without a memory manager.
class rig : public sc_core::sc_module
{
public:
    heddle::gpu<32> gpu;
    tlm_utils::simple_initiator_socket<rig> socket{"socket"};
    sc_core::sc_signal<bool> irq{"irq"}, reset{"reset"};
    hd_driver driver{};
    std::uint64_t base = 0;

    rig(const sc_core::sc_module_name &name, const heddle::config &settings,
        const std::function<void(rig &)> &program);

    // Runs the simulation until every rig's program has ended, which it must.
    static void run_all();
    // What Heddle has reported, a line for each.
    static std::string &warnings();

    // Starts the driver, and loads a file of this folder as module 0.
    void start(const std::string &file = "kernels.ptx", std::uint64_t reserved = reserved_size);
    void finish(hd_device_fault expected = HD_FAULT_NONE);
    std::string fault_text() const;
    std::uint32_t read(std::uint32_t offset) const;
    std::uint64_t cycles() const;
    tlm::tlm_response_status access_register(tlm::tlm_command command, std::uint64_t offset,
                                             void *data, unsigned size);

    template <class Item> std::uint64_t put(const std::vector<Item> &items)
    {
        const std::uint64_t address = hd_driver_allocate(&driver, items.size() * sizeof(Item));
        hd_driver_put(&driver, address, items.data(), items.size() * sizeof(Item));
        return address;
    }

    template <class Item> std::vector<Item> get(std::uint64_t address, std::size_t count)
    {
        std::vector<Item> items(count);
        access_memory(tlm::TLM_READ_COMMAND, hd_driver_bus_address(&driver, address), items.data(),
                      count * sizeof(Item));
        return items;
    }

    void launch(const char *kernel, hd_dim grid, hd_dim block,
                const std::vector<std::uint64_t> &arguments);
    // Runs `mix`, a copy and a fill, and checks every byte. Returns their cycles.
    std::uint64_t compute();

private:
    void access_memory(tlm::tlm_command command, std::uint64_t address, const void *data,
                       std::size_t size);
};

// The usual program.
void start_and_compute(rig &r);
