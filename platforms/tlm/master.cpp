// A module with memory sockets: the base of heddle::gpu, and all that `heddle run` shows a plugin.
#include "platforms/tlm/initiator.hpp"

extern "C" {
#include "base/error.h"
#include "platforms/config/config.h"
#include "platforms/gpu/bus.h"
}

#include <cstring>

namespace heddle::detail
{
namespace
{

owned_config copy_of(const hd_config *config)
{
    hd_error error;
    owned_config copy(hd_config_copy(config, &error), hd_config_free);
    return copy ? std::move(copy) : throw std::bad_alloc();
}

// So that the user's modules get their end_of_simulation. Standard output is the program's.
void end_simulation()
{
    sc_core::sc_report_handler::set_actions("/OSCI/SystemC", sc_core::SC_INFO,
                                            sc_core::SC_DO_NOTHING);
    if (sc_core::sc_get_status() != sc_core::SC_PAUSED ||
        sc_core::sc_get_simulator_status() != sc_core::SC_SIM_OK)
        return;
    try {
        sc_core::sc_stop();
    } catch (const std::exception &failure) {
        SC_REPORT_WARNING("/heddle/plugin", failure.what());
    }
}

} // namespace

master::ports::ports(const sc_core::sc_object &module, owned_config configuration)
    : settings(std::move(configuration))
{
    const hd_bus_port_options options = hd_bus_port_options_of(settings.get());
    for (unsigned i = 0; i < options.count; i++) {
        owned.push_back(options.loose ? make_loose_initiator(module, options.dmi)
                                      : make_approximate_initiator(module, options));
        each.push_back(owned.back().get());
    }
}

master::master(const sc_core::sc_module_name &name, const config &settings)
    : sc_module(name), initiators(std::make_unique<ports>(*this, settings.self->load(*this)))
{
}

master::master(const sc_core::sc_module_name &name, hd_memory_request &request)
    : sc_module(name), initiators(std::make_unique<ports>(*this, copy_of(request.config)))
{
    initiators->plugin = std::string(request.name) + '.';
    std::copy(initiators->each.begin(), initiators->each.end(), request.ports);
}

master::~master() = default;

std::uint64_t master::parameter(const std::string &name) const
{
    for (const std::string &whole : {initiators->plugin + name, name})
        if (hd_config_has(initiators->settings.get(), whole.c_str()))
            return hd_config_get(initiators->settings.get(), whole.c_str());
    fail(*this, "configuration",
         ("there is no parameter '" + name + "'; `heddle params` lists them").c_str());
}

unsigned master::port_count() const
{
    return static_cast<unsigned>(initiators->owned.size());
}

tlm::tlm_bw_transport_if<> &master::attach(unsigned index, forward_port &socket)
{
    initiators->owned.at(index)->attach(socket);
    return *initiators->owned[index];
}

bool serve(hd_memory_request &request, void (*build)(hd_memory_request &request))
{
    if (std::strcmp(request.version, hd_version()) != 0)
        return hd_fail(request.error, HD_ERROR_UNSUPPORTED,
                       "the memory plugin has loaded libheddle-tlm of Heddle %s, but this is %s; "
                       "build it against this one",
                       hd_version(), request.version);
    if (sc_core::sc_get_status() != sc_core::SC_ELABORATION)
        return hd_fail(request.error, HD_ERROR_UNSUPPORTED,
                       "only the first GPU of a process can have a TLM memory, since SystemC "
                       "elaborates once");
    try {
        build(request);
    } catch (const std::exception &failure) {
        return hd_fail(request.error, HD_ERROR_INPUT, "the memory plugin: %s", failure.what());
    }
    request.end = end_simulation;
    return true;
}

} // namespace heddle::detail
