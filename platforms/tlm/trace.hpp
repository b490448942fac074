// A wave format whose signals are variables in the user's sc_trace_file.
#pragma once

#include "platforms/tlm/config.hpp"

extern "C" {
#include "waveforms/waves/format.h"
}

#include <deque>

namespace heddle
{

struct trace_sink {
    sc_core::sc_trace_file *file = nullptr;
    std::vector<std::string> scopes; // the first is the module's name
    unsigned depth = 0;
    std::deque<sc_dt::sc_lv_base> values;
};

// Its `file` is a trace_sink.
const hd_wave_format &trace_format();

} // namespace heddle
