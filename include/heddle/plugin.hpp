// The port adapter: an sc_module as a component of the GPU. The manual's plugins.md says more.
//
//     struct my_cache : heddle::component { my_cache(const sc_module_name &, hd_part *); ... };
//     HD_PLUGIN(my_cache) = heddle::describe<my_cache>("What it is", params, counters, probes);
#ifndef HEDDLE_PLUGIN_HPP
#define HEDDLE_PLUGIN_HPP

#include <heddle/plugin.h>

#include <exception>
#include <systemc>
#include <typeinfo>
#include <utility>
#include <vector>

// libsystemc does not load without an sc_main. A SystemC program's own takes the place of this.
extern "C" __attribute__((used, visibility("default"))) inline int sc_main(int /*argc*/,
                                                                           char * /*argv*/[])
{
    return 1;
}

namespace heddle
{

namespace detail
{
struct adapter;
}

// Each edge of the part's clock moves at most one message through each FIFO. What the module
// writes at one time leaves on the first edge after it. It may write only while it holds a message,
// and may use every hd_part_ call but take, can_send and send.
class component : public sc_core::sc_module
{
public:
    using port = sc_core::sc_fifo<hd_message *>;

    port request{"request", 2}, response{"response", 2}; // from above, and back
    port miss{"miss", 2}, fill{"fill", 2};               // to what lies below, and back
    hd_part *part;                                       // a new one after each reset
    const sc_core::sc_time period;

    component(const sc_core::sc_module_name &name, hd_part *self)
        : sc_module(name), part(self), period(1.0 / static_cast<double>(self->hz), sc_core::SC_SEC)
    {
    }

    // When a GPU in an SoC is reset, the FIFOs are emptied, this is called, and the module's
    // threads start again. It must forget every message that it holds.
    virtual void reset()
    {
    }

private:
    friend struct detail::adapter;
    sc_dt::uint64 stopped_in = 0; // the delta cycle in which it lost its part
};

namespace detail
{

struct adapter {
    component *module; // never deleted: SystemC keeps its processes
    hd_message *going_down, *going_up;
    bool resetting;

    template <class Action> static void each_process(sc_core::sc_object *object, Action action)
    {
        if (const sc_core::sc_process_handle process(object); process.valid())
            action(process);
        for (sc_core::sc_object *child : object->get_child_objects())
            each_process(child, action);
    }

    // A reset frees the GPU and builds it again at once, and its parts start in the same order.
    template <class Module>
    static component *find_orphan(const std::vector<sc_core::sc_object *> &objects)
    {
        for (sc_core::sc_object *object : objects) {
            component *module =
                typeid(*object) == typeid(Module) ? dynamic_cast<Module *>(object) : nullptr;
            if (module && !module->part && module->stopped_in == sc_core::sc_delta_count())
                return module;
            if ((module = find_orphan<Module>(object->get_child_objects())))
                return module;
        }
        return nullptr;
    }

    static void reset(component &module)
    {
        hd_message *stale = nullptr;
        for (component::port *port :
             {&module.request, &module.response, &module.miss, &module.fill})
            while (port->nb_read(stale))
                continue;
        module.reset();
        each_process(&module, [](sc_core::sc_process_handle process) {
            process.resume();
            if (process.proc_kind() != sc_core::SC_METHOD_PROC_)
                process.reset();
        });
    }

    static void send(hd_part *self, component::port &from, hd_message *&waiting)
    {
        if ((waiting || from.nb_read(waiting)) && hd_part_send(self, waiting))
            waiting = nullptr;
    }

    static void receive(hd_part *self, hd_direction direction, component::port &to)
    {
        if (hd_message *message = to.num_free() ? hd_part_take(self, direction) : nullptr)
            to.nb_write(message);
    }

    static uint64_t tick(hd_part *self)
    {
        auto &a = *static_cast<adapter *>(self->state);
        if (!sc_core::sc_is_running())
            hd_part_fail(self,
                         "it uses another SystemC library than Heddle; link it with Heddle's");
        if (a.resetting && a.module->stopped_in == sc_core::sc_delta_count())
            return self->now + 1; // the FIFOs do not yet show all that is in them
        if (std::exchange(a.resetting, false))
            reset(*a.module);
        send(self, a.module->miss, a.going_down);
        send(self, a.module->response, a.going_up);
        receive(self, HD_DOWN, a.module->request);
        receive(self, HD_UP, a.module->fill);
        return self->held ? self->now + 1 : HD_ASLEEP;
    }

    template <class Module> static void start(hd_part *self)
    {
        auto &a = *static_cast<adapter *>(self->state);
        if (sc_core::sc_get_status() == sc_core::SC_RUNNING &&
            (a.module = find_orphan<Module>(sc_core::sc_get_top_level_objects()))) {
            a.module->part = self;
            a.resetting = true;
            return;
        }
        if (sc_core::sc_start_of_simulation_invoked()) {
            hd_part_fail(self, "SystemC allows no new sc_module once it has started, so only the "
                               "first GPU of a process without sc_main can have one");
            return;
        }
        try {
            a.module = new Module(sc_core::sc_gen_unique_name("part"), self);
        } catch (const std::exception &failure) {
            hd_part_fail(self, failure.what());
        }
    }

    // The kernel runs on when the part is gone.
    static void stop(hd_part *self)
    {
        component *module = static_cast<adapter *>(self->state)->module;
        if (!module)
            return;
        each_process(module, [](sc_core::sc_process_handle process) { process.suspend(); });
        module->part = nullptr;
        module->stopped_in = sc_core::sc_delta_count();
    }
};

} // namespace detail

// `Module` derives from heddle::component, and is made from a name and its hd_part.
template <class Module>
constexpr hd_plugin describe(const char *help, const hd_plugin_param *params = nullptr,
                             const hd_plugin_counter *counters = nullptr,
                             const hd_plugin_probe *probes = nullptr,
                             void (*host_access)(hd_part *, uint64_t, uint64_t) = nullptr) noexcept
{
    hd_plugin plugin{};
    plugin.api = HD_PLUGIN_API;
    plugin.help = help;
    plugin.state_size = sizeof(detail::adapter);
    plugin.params = params;
    plugin.counters = counters;
    plugin.probes = probes;
    plugin.start = detail::adapter::start<Module>;
    plugin.stop = detail::adapter::stop;
    plugin.tick = detail::adapter::tick;
    plugin.host_access = host_access;
    plugin.in_step = true;
    return plugin;
}

// The module behind a part, for `host_access`.
template <class Module> Module &module_of(hd_part *self)
{
    return static_cast<Module &>(*static_cast<detail::adapter *>(self->state)->module);
}

} // namespace heddle

#endif
