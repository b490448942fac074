// Heddle in a SystemC platform, with TLM-2.0 base-protocol sockets. docs/soc.md is the guide.
//
// Mistakes are reported with SC_REPORT_ERROR, and what goes wrong inside the simulated GPU with
// SC_REPORT_WARNING; every message type starts with "/heddle/".
#ifndef HEDDLE_TLM_HPP
#define HEDDLE_TLM_HPP

#include <heddle/plugin.h>
#include <heddle/registers.h>

#include <systemc>
#include <tlm>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#pragma GCC visibility push(default)

// So that libsystemc finds the user's, even with -fvisibility=hidden.
// NOLINTNEXTLINE(readability-redundant-declaration)
extern "C" __attribute__((visibility("default"))) int sc_main(int argc, char *argv[]);

struct hd_memory_request;

namespace heddle
{

namespace detail
{
class master;
class gpu;
class dram;
} // namespace detail

// A preset's name or a configuration file, and changes to it.
class config
{
public:
    config(const char *gpu = "v100");
    config(const std::string &gpu);
    config(const config &other);
    config &operator=(const config &other);
    ~config();

    // Names and values are those of `heddle params`.
    config &set(const std::string &name, const std::string &value);
    config &set(const std::string &name, std::uint64_t value);
    // Of the core, interconnect and L2 clocks.
    config &period(const sc_core::sc_time &period);
    // Streams counters to an HDF5 file.
    config &stats(const std::string &path);
    // Ticks every component on every cycle, even when idle: the same results, slowly.
    config &lockstep();
    // The host threads that may simulate the GPU; results do not depend on them. 0, the default,
    // takes the cores that are free. Sockets are only ever called on the thread of sc_start.
    config &threads(unsigned count);

private:
    friend class detail::master;
    friend class detail::gpu;
    friend class detail::dram;
    struct state;
    std::unique_ptr<state> self;
};

// The parts of the modules below that do not depend on a socket's width.
namespace detail
{

using forward_port = sc_core::sc_port_b<tlm::tlm_fw_transport_if<>>;
using backward_port = sc_core::sc_port_b<tlm::tlm_bw_transport_if<>>;

class master : public sc_core::sc_module
{
public:
    master(const sc_core::sc_module_name &name, hd_memory_request &request);
    ~master() override;

    // A parameter of the GPU's configuration, such as "dram.size", in its unit. A memory plugin's
    // own need no prefix.
    std::uint64_t parameter(const std::string &name) const;

protected:
    master(const sc_core::sc_module_name &name, const config &settings);
    unsigned port_count() const;
    tlm::tlm_bw_transport_if<> &attach(unsigned index, forward_port &socket);

    struct ports;
    std::unique_ptr<ports> initiators;
};

class gpu : public master
{
public:
    sc_core::sc_out<bool> irq;  // a level, active high; may be left unbound
    sc_core::sc_in<bool> reset; // active high; likewise

    ~gpu() override;

    // Before the simulation starts: adds probes to a trace file. `signals` are globs with commas
    // between them, as for --waves-signals; none gives one SM, one L2 slice and one socket.
    void trace(sc_core::sc_trace_file *file, const std::string &signals) const;
    void trace(sc_core::sc_trace_file *file) const override;
    // A counter such as "l2.hits", as of the last fence, fault or snapshot.
    std::uint64_t counter(const std::string &name) const;

protected:
    gpu(const sc_core::sc_module_name &name, const config &settings);
    tlm::tlm_fw_transport_if<> &registers();

    void before_end_of_elaboration() override;
    void start_of_simulation() override;
    void end_of_simulation() override;

private:
    struct state;
    std::unique_ptr<state> self;
};

class dram : public sc_core::sc_module
{
public:
    ~dram() override;

    // A counter such as "dram.row_hits", summed over the channels.
    std::uint64_t counter(const std::string &name) const;

protected:
    dram(const sc_core::sc_module_name &name, const config &settings);
    tlm::tlm_fw_transport_if<> &attach(backward_port &socket);

    void start_of_simulation() override;

private:
    struct state;
    std::unique_ptr<state> self;
};

template <unsigned WIDTH, class Master> class with_memory : public Master
{
public:
    tlm::tlm_initiator_socket<WIDTH> memory{"memory"};

    // There are bus.ports of them, which all see the same addresses. The first is `memory`.
    tlm::tlm_initiator_socket<WIDTH> &memory_socket(unsigned index)
    {
        return index ? *others.at(index - 1) : memory;
    }

    unsigned memory_sockets() const
    {
        return this->port_count();
    }

    template <class Settings>
    with_memory(const sc_core::sc_module_name &name, Settings &settings) : Master(name, settings)
    {
        for (unsigned i = 1; i < memory_sockets(); i++)
            others.push_back(std::make_unique<tlm::tlm_initiator_socket<WIDTH>>(
                ("memory_" + std::to_string(i)).c_str()));
        for (unsigned i = 0; i < memory_sockets(); i++)
            memory_socket(i).bind(this->attach(i, memory_socket(i)));
    }

private:
    std::vector<std::unique_ptr<tlm::tlm_initiator_socket<WIDTH>>> others;
};

bool serve(hd_memory_request &request, void (*build)(hd_memory_request &request));

} // namespace detail

// A GPU that software drives through `regs`, and that keeps its data behind `memory`.
template <unsigned WIDTH = 32> class gpu : public detail::with_memory<WIDTH, detail::gpu>
{
public:
    tlm::tlm_target_socket<WIDTH> regs{"regs"};

    explicit gpu(const sc_core::sc_module_name &name, const config &settings = {})
        : detail::with_memory<WIDTH, detail::gpu>(name, settings)
    {
        regs.bind(this->registers());
    }
};

// Heddle's DRAM channels as a memory of dram.size bytes.
template <unsigned WIDTH = 32> class dram : public detail::dram
{
public:
    tlm::tlm_target_socket<WIDTH> socket{"socket"};

    explicit dram(const sc_core::sc_module_name &name, const config &settings = {})
        : detail::dram(name, settings)
    {
        socket.bind(attach(socket.get_base_port()));
    }
};

// The memory sockets of the GPU that `heddle run` drives.
template <unsigned WIDTH = 32> using hosted_gpu = detail::with_memory<WIDTH, detail::master>;

#pragma GCC visibility pop

namespace detail
{

template <class Platform, unsigned WIDTH>
inline constexpr bool (*memory_builder)(hd_memory_request *) = [](hd_memory_request *request) {
    return serve(*request, [](hd_memory_request &wanted) {
        // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): SystemC keeps both
        new Platform("platform", *new hosted_gpu<WIDTH>("gpu", wanted));
    });
};

} // namespace detail

// Describes a plugin that is the device memory of `heddle run`. `Platform` is an sc_module that is
// made from a name and a heddle::hosted_gpu<WIDTH> &, and binds the sockets of that.
//
//     HD_PLUGIN(my_memory) = heddle::describe_memory<my_platform, 256>("What it is", params);
template <class Platform, unsigned WIDTH = 32>
constexpr hd_plugin describe_memory(const char *help,
                                    const hd_plugin_param *params = nullptr) noexcept
{
    hd_plugin plugin{};
    plugin.api = HD_PLUGIN_API;
    plugin.help = help;
    plugin.params = params;
    plugin.memory = &detail::memory_builder<Platform, WIDTH>;
    return plugin;
}

} // namespace heddle

#endif
