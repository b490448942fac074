// Picoseconds to and from the kernel's time, whose resolution is the user's to choose.
#pragma once

#include "ports/clock.h"

#include <systemc>

namespace heddle
{

// Making one fixes the resolution, so it must wait until the simulation starts.
class time_scale
{
public:
    time_scale()
    {
        const auto femtoseconds = static_cast<std::uint64_t>(
            sc_core::sc_get_time_resolution().to_seconds() * 1e15 + 0.5); // NOLINT(*-roundings)
        ps_in_tick = std::max<std::uint64_t>(femtoseconds / 1000, 1);
        ticks_in_ps = std::max<std::uint64_t>(1000 / femtoseconds, 1);
    }

    // Rounded up, so that nothing happens early.
    sc_core::sc_time kernel_time(hd_time time) const
    {
        return sc_core::sc_time::from_value(ps_in_tick == 1 ? time * ticks_in_ps
                                                            : (time + ps_in_tick - 1) / ps_in_tick);
    }

    hd_time picoseconds(const sc_core::sc_time &time) const
    {
        return ticks_in_ps == 1 ? time.value() * ps_in_tick : time.value() / ticks_in_ps;
    }

private:
    std::uint64_t ps_in_tick, ticks_in_ps;
};

} // namespace heddle
