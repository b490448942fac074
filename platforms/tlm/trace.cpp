// SystemC traces no strings, so text becomes a vector of ASCII characters, as in Verilog.
#include "platforms/tlm/trace.hpp"

namespace heddle
{
namespace
{

constexpr int text_characters = 24;

trace_sink &sink_of(void *file)
{
    return *static_cast<trace_sink *>(file);
}

// The module's name stands for the outermost scope.
void enter_scope(void *file, const char *name)
{
    trace_sink &sink = sink_of(file);
    if (sink.depth++)
        sink.scopes.push_back(sink.scopes.back() + '.' + name);
}

void leave_scope(void *file)
{
    trace_sink &sink = sink_of(file);
    if (--sink.depth)
        sink.scopes.pop_back();
}

// After a reset, the new GPU declares the same signals again.
void declare(void *file, uint32_t signal, const char *name, unsigned bits)
{
    trace_sink &sink = sink_of(file);
    if (signal < sink.values.size())
        return;
    const std::string with_range = name;
    sc_core::sc_trace(sink.file,
                      sink.values.emplace_back(bits ? static_cast<int>(bits) : 8 * text_characters),
                      sink.scopes.back() + '.' + with_range.substr(0, with_range.find(' ')));
}

void show_number(void *file, uint32_t signal, const char *digits, size_t length)
{
    sc_dt::sc_lv_base &value = sink_of(file).values[signal];
    for (size_t i = 0; i < length; i++)
        value.set_bit(static_cast<int>(length - 1 - i), sc_dt::sc_logic(digits[i]).value());
}

void show_text(void *file, uint32_t signal, const char *text, size_t length)
{
    sc_dt::sc_lv_base &value = sink_of(file).values[signal];
    const int shown = static_cast<int>(std::min<size_t>(length, text_characters));
    for (int bit = 0; bit < value.length(); bit++) {
        const bool set = bit / 8 < shown && (text[shown - 1 - bit / 8] >> bit % 8 & 1);
        value.set_bit(bit, set ? sc_dt::Log_1 : sc_dt::Log_0);
    }
}

} // namespace

const hd_wave_format &trace_format()
{
    static const hd_wave_format format = [] {
        hd_wave_format f{};
        f.enter_scope = enter_scope;
        f.leave_scope = leave_scope;
        f.declare = declare;
        f.end_declarations = [](void *) {};
        f.time = [](void *, uint64_t) {}; // it is the kernel's
        f.number = show_number;
        f.text = show_text;
        f.check = [](void *, bool) { return 0; };
        f.close = [](void *) { return 0; };
        return f;
    }();
    return format;
}

} // namespace heddle
