#include "platforms/tlm/config.hpp"

extern "C" {
#include "platforms/config/config.h"
}

#include <cmath>
#include <stdexcept>

namespace heddle
{

config::config(const char *gpu) : config(std::string(gpu))
{
}

config::config(const std::string &gpu) : self(std::make_unique<state>())
{
    self->gpu = gpu;
}

config::config(const config &other) : self(std::make_unique<state>(*other.self))
{
}

config &config::operator=(const config &other)
{
    if (this != &other)
        *self = *other.self;
    return *this;
}

config::~config() = default;

config &config::set(const std::string &name, const std::string &value)
{
    self->settings.emplace_back(name, value);
    return *this;
}

config &config::set(const std::string &name, std::uint64_t value)
{
    return set(name, std::to_string(value));
}

// Rounded down, so that edges fall on multiples of the period for as long as possible.
config &config::period(const sc_core::sc_time &period)
{
    const long long femtoseconds = std::llround(period.to_seconds() * 1e15);
    const std::string hertz = std::to_string(femtoseconds ? 1000000000000000 / femtoseconds : 0);
    for (const char *clock : {"clock.core", "clock.interconnect", "clock.l2"})
        set(clock, hertz + "Hz");
    return *this;
}

config &config::stats(const std::string &path)
{
    self->stats = path;
    return *this;
}

config &config::lockstep()
{
    self->flags |= HD_GPU_LOCKSTEP;
    return *this;
}

config &config::threads(unsigned count)
{
    self->threads = count;
    return *this;
}

owned_config config::state::load(const sc_core::sc_object &owner) const
{
    hd_error error;
    owned_config loaded(hd_config_new(gpu.c_str(), &error), hd_config_free);
    bool good = loaded != nullptr;
    for (const auto &[name, value] : settings)
        good = good && hd_config_set(loaded.get(), name.c_str(), value.c_str(), &error);
    if (!good || !hd_catalog_check(loaded.get(), &error))
        fail(owner, "configuration", error.message);
    return loaded;
}

namespace
{

// Most messages about a socket start with its name already.
std::string placed(const sc_core::sc_object &owner, const std::string &text)
{
    const std::string name = owner.name();
    return text.rfind(name + '.', 0) == 0 ? text : name + ": " + text;
}

std::string type_of(const char *topic)
{
    return std::string("/heddle/") + topic;
}

} // namespace

void fail(const sc_core::sc_object &owner, const char *topic, const char *text)
{
    const std::string message = placed(owner, text);
    SC_REPORT_ERROR(type_of(topic).c_str(), message.c_str());
    throw std::runtime_error(message);
}

void warn(const sc_core::sc_object &owner, const char *topic, const char *text)
{
    SC_REPORT_WARNING(type_of(topic).c_str(), placed(owner, text).c_str());
}

} // namespace heddle
