// Puts regulator.v, as Verilator compiles it, on a link. A tick is one edge of its clock. Messages
// stay here while the RTL carries their tags.
#include "Vregulator.h"

#include <heddle/plugin.h>

#include <array>
#include <cstring>
#include <new>

namespace
{

enum { RATE, BURST };
const hd_plugin_param params[] = {
    {"rate", "byte/cycle", 4, 1, 255, "Bytes that may pass in each cycle, in the long run"},
    {"burst", "byte", 256, 128, 4095, "Bytes that may pass at once"},
    {},
};

enum { BYTES, THROTTLED };
const hd_plugin_counter counters[] = {
    {"bytes", "byte", "Paid for; written sectors of zeros are free"},
    {"throttled", "cycle", "Cycles in which a request waited for tokens"},
    {},
};

// The RTL's signals, which go into Heddle's waveform by their own names.
#define SIGNALS(X) /* name, bits, unit, help */               \
    X(in_valid, 1, "bool", "A request is offered")            \
    X(in_ready, 1, "bool", "The FIFO has room")               \
    X(in_sectors, 4, "bits", "The sectors that it is about")  \
    X(out_valid, 1, "bool", "The oldest request is paid for") \
    X(out_ready, 1, "bool", "The link to memory takes it")    \
    X(tokens, 12, "byte", "In the bucket")                    \
    X(level, 4, "request", "In the FIFO")                     \
    X(price, 8, "byte", "Of the oldest request")

#define ROW(name, ...) {#name, __VA_ARGS__},
const hd_plugin_probe probes[] = {SIGNALS(ROW){}};

struct single_thread : VerilatedContext {
    single_thread()
    {
        threads(1);
    }
};

struct block {
    single_thread context;
    Vregulator rtl{&context};
    std::array<hd_message *, 8> messages{}; // by tag
    unsigned next_tag = 0;
};

block &block_of(hd_part *self)
{
    return *static_cast<block *>(self->state);
}

void clock_edge(Vregulator &rtl)
{
    rtl.clk = 1;
    rtl.eval();
    rtl.clk = 0;
    rtl.eval();
}

void start(hd_part *self)
{
    Vregulator &rtl = (new (self->state) block)->rtl;
    rtl.rate = static_cast<CData>(self->params[RATE]);
    rtl.burst = static_cast<SData>(self->params[BURST]);
    rtl.reset = 1;
    rtl.eval();
    clock_edge(rtl);
    rtl.reset = 0;
}

void stop(hd_part *self)
{
    block_of(self).rtl.final();
    block_of(self).~block();
}

void drive_input(block &b, hd_message *request)
{
    b.rtl.in_valid = request != nullptr;
    b.rtl.in_sectors = request ? static_cast<CData>(request->sectors) : 0;
    if (!request)
        return;
    b.rtl.in_tag = b.next_tag++ % b.messages.size();
    b.rtl.in_write = request->kind == HD_MESSAGE_WRITE;
    if (b.rtl.in_write)
        std::memcpy(b.rtl.in_data.data(), request->data, HD_LINE_BYTES);
    b.messages.at(b.rtl.in_tag) = request;
}

uint64_t tick(hd_part *self)
{
    block &b = block_of(self);
    Vregulator &rtl = b.rtl;
    if (hd_message *response = hd_part_can_send(self, HD_UP) ? hd_part_take(self, HD_UP) : nullptr)
        hd_part_send(self, response);

    // Its outputs come from registers, so they are settled before its inputs are driven.
    rtl.out_ready = rtl.out_valid && hd_part_send(self, b.messages.at(rtl.out_tag));
    self->counters[BYTES] += rtl.out_ready ? rtl.price : 0;
    self->counters[THROTTLED] += rtl.level && !rtl.out_valid;
    drive_input(b, rtl.in_ready ? hd_part_take(self, HD_DOWN) : nullptr);

    uint64_t *probe = self->probes;
#define SHOW(name, ...) *probe++ = rtl.name;
    SIGNALS(SHOW)
    if (rtl.idle && !rtl.in_valid)
        return HD_ASLEEP; // an idle block needs no clock
    clock_edge(rtl);
    return self->now + 1;
}

} // namespace

HD_PLUGIN(regulator) = [] {
    hd_plugin plugin{};
    plugin.api = HD_PLUGIN_API;
    plugin.help = "A token bucket in Verilog";
    plugin.state_size = sizeof(block);
    plugin.params = params;
    plugin.counters = counters;
    plugin.probes = probes;
    plugin.start = start;
    plugin.stop = stop;
    plugin.tick = tick;
    return plugin;
}();
