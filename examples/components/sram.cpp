// An sc_module in place of a DRAM channel: a memory that serves one request at a time.
#include <heddle/plugin.hpp>

namespace
{

enum { CYCLES };
const hd_plugin_param params[] = {{"cycles", "cycle", 4, 1, 100000, "For each request"}, {}};

enum { REQUESTS };
const hd_plugin_counter counters[] = {{"requests", "request", "Reads and writes served"}, {}};

enum { STATE };
const hd_plugin_probe probes[] = {{"state", 2, "idle|reading|writing", "What it does"}, {}};
enum { IDLE, READING, WRITING };

struct sram : heddle::component {
    using SC_CURRENT_USER_MODULE = sram; // what SystemC 2 needs for SC_THREAD

    sram(const sc_core::sc_module_name &name, hd_part *self) : component(name, self)
    {
        SC_THREAD(serve);
    }

    void serve()
    {
        for (;;) {
            hd_message *message = nullptr;
            request.read(message);
            part->probes[STATE] = message->kind == HD_MESSAGE_READ ? READING : WRITING;
            hd_part_answer(part, message, hd_part_memory(part, message->address));
            wait(period * static_cast<double>(part->params[CYCLES]));
            part->counters[REQUESTS]++;
            part->probes[STATE] = IDLE;
            response.write(message);
        }
    }
};

} // namespace

HD_PLUGIN(sram) = heddle::describe<sram>("A memory with one port", params, counters, probes);
