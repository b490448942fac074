// heddle::gpu: the pins and the register socket around an hd_device.
#include "platforms/tlm/initiator.hpp"
#include "platforms/tlm/trace.hpp"

extern "C" {
#include "platforms/tlm/device.h"
}

#include <cstring>

namespace heddle::detail
{

struct gpu::state : tlm::tlm_fw_transport_if<> {
    explicit state(gpu &owner) : module(owner)
    {
    }

    // Registers answer at once, by whichever interface.
    void b_transport(tlm::tlm_generic_payload &payload, sc_core::sc_time &delay) override
    {
        payload.set_response_status(check(payload));
        if (payload.is_response_ok())
            access(payload, time_scale().picoseconds(delay));
    }

    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload &payload, tlm::tlm_phase &phase,
                                       sc_core::sc_time &delay) override
    {
        if (phase == tlm::BEGIN_REQ)
            b_transport(payload, delay);
        return phase == tlm::BEGIN_REQ || phase == tlm::END_RESP ? tlm::TLM_COMPLETED
                                                                 : tlm::TLM_ACCEPTED;
    }

    // Every write has effects, which debug transport may not.
    unsigned transport_dbg(tlm::tlm_generic_payload &payload) override
    {
        if (!payload.is_read() || !is_aligned(payload) || !is_inside(payload))
            return 0;
        access(payload, 0);
        return payload.get_data_length();
    }

    bool get_direct_mem_ptr(tlm::tlm_generic_payload & /*payload*/, tlm::tlm_dmi &region) override
    {
        region.set_end_address(HD_REG_END - 1);
        region.allow_read_write(); // that is, neither will ever be granted
        return false;
    }

    static bool is_aligned(const tlm::tlm_generic_payload &payload)
    {
        return (payload.get_address() | payload.get_data_length()) % sizeof(std::uint32_t) == 0;
    }

    static bool is_inside(const tlm::tlm_generic_payload &payload)
    {
        return payload.get_address() < HD_REG_END &&
               payload.get_data_length() <= HD_REG_END - payload.get_address();
    }

    static tlm::tlm_response_status check(const tlm::tlm_generic_payload &payload)
    {
        if (!is_inside(payload))
            return tlm::TLM_ADDRESS_ERROR_RESPONSE;
        if (!is_aligned(payload) || (payload.get_streaming_width() &&
                                     payload.get_streaming_width() < payload.get_data_length()))
            return tlm::TLM_BURST_ERROR_RESPONSE;
        const unsigned char *enables = payload.get_byte_enable_ptr();
        for (unsigned i = 0; enables && i < payload.get_byte_enable_length(); i++)
            if (enables[i] != TLM_BYTE_ENABLED)
                return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
        return tlm::TLM_OK_RESPONSE;
    }

    void access(tlm::tlm_generic_payload &payload, hd_time delay) const
    {
        for (unsigned i = 0; i < payload.get_data_length(); i += sizeof(std::uint32_t)) {
            const auto offset = static_cast<std::uint32_t>(payload.get_address() + i);
            std::uint32_t value = 0;
            if (payload.is_write()) {
                std::memcpy(&value, payload.get_data_ptr() + i, sizeof value);
                hd_device_write(device.get(), offset, value, delay);
            } else if (payload.is_read()) {
                value = hd_device_read(device.get(), offset);
                std::memcpy(payload.get_data_ptr() + i, &value, sizeof value);
            }
        }
    }

    // A signal may have only one writer, whereas any process can change the level.
    void set_level(bool wanted)
    {
        if (std::exchange(level, wanted) != wanted)
            level_changed.notify(sc_core::SC_ZERO_TIME);
    }

    gpu &module;
    bool level = false;
    sc_core::sc_event level_changed;
    std::optional<sc_core::sc_signal<bool>> loose_irq, loose_reset;
    trace_sink sink;
    std::unique_ptr<hd_device, decltype(&hd_device_free)> device{nullptr, hd_device_free};
};

gpu::gpu(const sc_core::sc_module_name &name, const config &settings)
    : master(name, settings), irq("irq"), reset("reset"), self(std::make_unique<state>(*this))
{
    const config::state &contents = *settings.self;
    const hd_device_plan plan = {
        initiators->settings.get(),
        contents.flags,
        contents.threads,
        contents.stats.empty() ? nullptr : contents.stats.c_str(),
        initiators->each.data(),
        self.get(),
        [](void *context, bool level) { static_cast<state *>(context)->set_level(level); },
        [](void *context, const char *topic, const char *text) {
            warn(static_cast<state *>(context)->module, topic, text);
        },
    };
    hd_error error;
    self->device.reset(hd_device_new(&plan, &error));
    if (!self->device)
        fail(*this, "configuration", error.message);
    irq.initialize(false);
    spawn_method("interrupt", self->level_changed, [this] { irq.write(self->level); });

    sc_core::sc_spawn_options on_reset;
    on_reset.spawn_method();
    on_reset.set_sensitivity(&reset);
    sc_core::sc_spawn([this] { hd_device_hold_reset(self->device.get(), reset.read()); },
                      "watch_reset", &on_reset);
}

gpu::~gpu() = default;

tlm::tlm_fw_transport_if<> &gpu::registers()
{
    return *self;
}

void gpu::before_end_of_elaboration()
{
    if (!irq.bind_count())
        irq.bind(self->loose_irq.emplace("loose_irq"));
    if (!reset.bind_count())
        reset.bind(self->loose_reset.emplace("loose_reset"));
}

void gpu::start_of_simulation()
{
    hd_device_start(self->device.get());
}

void gpu::end_of_simulation()
{
    hd_device_finish(self->device.get());
}

void gpu::trace(sc_core::sc_trace_file *file, const std::string &signals) const
{
    if (!file)
        return; // as sc_trace does
    if (self->sink.file || sc_core::sc_start_of_simulation_invoked())
        fail(*this, "trace",
             "trace() can be called once, before the simulation starts; give it all the globs, "
             "with commas between them");
    self->sink.file = file;
    self->sink.scopes = {name()};
    hd_error error;
    if (!hd_device_trace(self->device.get(), signals.c_str(), &trace_format(), &self->sink,
                         &error)) {
        self->sink.file = nullptr;
        fail(*this, "trace", error.message);
    }
}

void gpu::trace(sc_core::sc_trace_file *file) const
{
    trace(file, "");
}

std::uint64_t gpu::counter(const std::string &name) const
{
    hd_error error;
    std::uint64_t value = 0;
    if (!hd_device_counter(self->device.get(), name.c_str(), &value, &error))
        fail(*this, "counter", error.message);
    return value;
}

} // namespace heddle::detail
