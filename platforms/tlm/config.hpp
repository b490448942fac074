// What the modules share: a configuration's contents, and the way to report a failure.
#pragma once

#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <heddle/heddle.h>
#include <heddle/tlm.hpp>

namespace heddle
{

using owned_config = std::unique_ptr<hd_config, decltype(&hd_config_free)>;

struct config::state {
    std::string gpu, stats;
    std::vector<std::pair<std::string, std::string>> settings;
    unsigned flags = 0, threads = 0;

    // `owner` is the module that a mistake is reported for.
    owned_config load(const sc_core::sc_object &owner) const;
};

// Reports an error. If the user's handler lets that pass, it throws the report all the same, since
// there is no way to go on.
[[noreturn]] void fail(const sc_core::sc_object &owner, const char *topic, const char *text);
void warn(const sc_core::sc_object &owner, const char *topic, const char *text);

// Makes a process of `work`, which runs whenever the event is notified.
template <class Work> void spawn_method(const char *name, const sc_core::sc_event &event, Work work)
{
    sc_core::sc_spawn_options options;
    options.spawn_method();
    options.dont_initialize();
    options.set_sensitivity(&event);
    sc_core::sc_spawn(work, sc_core::sc_gen_unique_name(name), &options);
}

} // namespace heddle
