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

// A word at a time, since sc_lv_base::set_bit overflows an int. `digit` gives 0, 1, x or z.
template <class Digit> void show(void *file, uint32_t signal, Digit digit)
{
    constexpr int word_bits = 32;
    sc_dt::sc_lv_base &value = sink_of(file).values[signal];
    for (int first = 0; first < value.length(); first += word_bits) {
        sc_dt::sc_digit data = 0, control = 0;
        for (int bit = 0; bit < std::min(word_bits, value.length() - first); bit++) {
            const char shown = digit(static_cast<size_t>(first) + static_cast<size_t>(bit));
            data |= (shown == '1' || shown == 'x' ? 1U : 0U) << bit;
            control |= (shown == 'z' || shown == 'x' ? 1U : 0U) << bit;
        }
        value.set_word(first / word_bits, data);
        value.set_cword(first / word_bits, control);
    }
}

void show_number(void *file, uint32_t signal, const char *digits, size_t length)
{
    show(file, signal, [=](size_t bit) { return digits[length - 1 - bit]; });
}

void show_text(void *file, uint32_t signal, const char *text, size_t length)
{
    const size_t kept = std::min<size_t>(length, text_characters);
    show(file, signal, [=](size_t bit) {
        return bit / 8 < kept && (text[kept - 1 - bit / 8] >> bit % 8 & 1) ? '1' : '0';
    });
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
