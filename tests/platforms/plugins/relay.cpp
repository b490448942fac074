// An sc_module with a clock of its own, on which it passes on one request at a time.
#include <heddle/plugin.hpp>

namespace
{

struct relay : heddle::component {
    using SC_CURRENT_USER_MODULE = relay;
    sc_core::sc_clock clock{"clock", period * 20};

    relay(const sc_core::sc_module_name &name, hd_part *self) : component(name, self)
    {
        SC_THREAD(down);
        SC_THREAD(up);
    }

    void down()
    {
        for (hd_message *message = nullptr;; miss.write(message)) {
            request.read(message);
            wait(clock.posedge_event());
        }
    }

    void up()
    {
        for (hd_message *message = nullptr;; response.write(message))
            fill.read(message);
    }
};

} // namespace

HD_PLUGIN(relay) = heddle::describe<relay>("Passes on a request in every twentieth cycle");
