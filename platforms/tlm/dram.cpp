// heddle::dram: a TLM target that holds the data, and asks the DRAM channels how long things take.
// Data moves as a transaction arrives, so accesses act in the order of their requests.
#include "platforms/tlm/config.hpp"
#include "ports/systemc/time.hpp"

extern "C" {
#include "platforms/config/config.h"
#include "platforms/tlm/dram_timer.h"
}

#include <sys/mman.h>

#include <deque>
#include <list>
#include <optional>

namespace heddle::detail
{

using sc_core::sc_time;
using sc_core::sc_time_stamp;

struct dram::state : tlm::tlm_fw_transport_if<> {
    // A ticket of the timer's: a blocking caller waits for the event, which is not on its stack
    // because it may be reset or killed meanwhile.
    struct access {
        tlm::tlm_generic_payload *payload = nullptr;
        std::optional<sc_core::sc_event> blocked;
        std::list<access>::iterator place;
    };

    explicit state(dram &owner) : module(owner)
    {
        spawn_method("respond", may_respond, [this] { respond(); });
    }

    state(const state &) = delete;
    state &operator=(const state &) = delete;

    ~state() override
    {
        hd_dram_timer_free(timer);
        if (bytes != MAP_FAILED)
            munmap(bytes, size);
    }

    unsigned char *at(std::uint64_t address) const
    {
        return static_cast<unsigned char *>(bytes) + address;
    }

    bool holds(const tlm::tlm_generic_payload &payload) const
    {
        return payload.get_address() < size &&
               payload.get_data_length() <= size - payload.get_address();
    }

    void move_data(tlm::tlm_generic_payload &payload, const unsigned char *enables) const
    {
        unsigned char *memory = at(payload.get_address()), *data = payload.get_data_ptr();
        unsigned char *to = payload.is_read() ? data : memory;
        const unsigned char *from = payload.is_read() ? memory : data;
        if (!enables)
            std::copy_n(from, payload.get_data_length(), to);
        for (unsigned i = 0; enables && i < payload.get_data_length(); i++)
            if (enables[i % payload.get_byte_enable_length()])
                to[i] = from[i];
    }

    tlm::tlm_response_status check(const tlm::tlm_generic_payload &payload) const
    {
        if (!holds(payload))
            return tlm::TLM_ADDRESS_ERROR_RESPONSE;
        if (!payload.get_data_length() ||
            (payload.get_streaming_width() &&
             payload.get_streaming_width() < payload.get_data_length()))
            return tlm::TLM_BURST_ERROR_RESPONSE;
        if (payload.get_byte_enable_ptr() && !payload.get_byte_enable_length())
            return tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE;
        return tlm::TLM_OK_RESPONSE;
    }

    // Null if the channels have no work to do for it.
    access *begin(tlm::tlm_generic_payload &payload, const sc_time &delay)
    {
        payload.set_response_status(check(payload));
        if (!payload.is_response_ok() || payload.get_command() == tlm::TLM_IGNORE_COMMAND)
            return nullptr;
        move_data(payload, payload.get_byte_enable_ptr());
        payload.set_dmi_allowed(true);
        access &a = accesses.emplace_front();
        a.payload = &payload;
        a.place = accesses.begin();
        if (!hd_dram_timer_access(timer, payload.is_write(), payload.get_address(),
                                  payload.get_data_length(), time_scale().picoseconds(delay), &a))
            fail(module, "dram", "the host is out of memory");
        return &a;
    }

    void b_transport(tlm::tlm_generic_payload &payload, sc_time &delay) override
    {
        access *a = begin(payload, delay);
        if (!a)
            return;
        sc_core::wait(a->blocked.emplace());
        delay = sc_core::SC_ZERO_TIME;
    }

    tlm::tlm_sync_enum nb_transport_fw(tlm::tlm_generic_payload &payload, tlm::tlm_phase &phase,
                                       sc_time &delay) override
    {
        if (phase == tlm::END_RESP) {
            end_response(delay);
            return tlm::TLM_COMPLETED;
        }
        if (phase != tlm::BEGIN_REQ)
            return tlm::TLM_ACCEPTED;
        if (!begin(payload, delay))
            return tlm::TLM_COMPLETED;
        if (payload.has_mm())
            payload.acquire();
        return tlm::TLM_ACCEPTED;
    }

    void accepted(const access &a) const
    {
        tlm::tlm_phase phase = tlm::END_REQ;
        sc_time delay = sc_core::SC_ZERO_TIME;
        if (!a.blocked)
            (*socket)->nb_transport_bw(*a.payload, phase, delay);
    }

    void ended(access &a)
    {
        if (a.blocked) {
            a.blocked->notify();
        } else {
            responses.push_back(a.payload);
            may_respond.notify();
        }
        accesses.erase(a.place);
    }

    // One response at a time.
    void respond()
    {
        while (!responses.empty() && !responding && sc_time_stamp() >= response_ends) {
            tlm::tlm_phase phase = tlm::BEGIN_RESP;
            sc_time delay = sc_core::SC_ZERO_TIME;
            responding = responses.front();
            responses.pop_front();
            if ((*socket)->nb_transport_bw(*responding, phase, delay) != tlm::TLM_ACCEPTED)
                end_response(delay);
        }
        if (!responses.empty() && !responding)
            may_respond.notify(response_ends - sc_time_stamp());
    }

    void end_response(const sc_time &delay)
    {
        if (responding && responding->has_mm())
            responding->release();
        responding = nullptr;
        response_ends = sc_time_stamp() + delay;
        if (!responses.empty())
            may_respond.notify(delay);
    }

    unsigned transport_dbg(tlm::tlm_generic_payload &payload) override
    {
        if (!holds(payload) || payload.get_command() == tlm::TLM_IGNORE_COMMAND)
            return 0;
        move_data(payload, nullptr);
        return payload.get_data_length();
    }

    bool get_direct_mem_ptr(tlm::tlm_generic_payload &payload, tlm::tlm_dmi &region) override
    {
        region.allow_read_write();
        if (payload.get_address() >= size) {
            region.set_start_address(size);
            return false;
        }
        region.set_dmi_ptr(at(0));
        region.set_start_address(0);
        region.set_end_address(size - 1);
        region.set_read_latency(time_scale().kernel_time(row_hit_time));
        region.set_write_latency(region.get_read_latency());
        return true;
    }

    dram &module;
    backward_port *socket = nullptr;
    hd_dram_timer *timer = nullptr;
    void *bytes = MAP_FAILED;
    std::uint64_t size = 0;
    hd_time row_hit_time = 0;
    std::list<access> accesses;
    std::deque<tlm::tlm_generic_payload *> responses;
    tlm::tlm_generic_payload *responding = nullptr;
    sc_time response_ends;
    sc_core::sc_event may_respond;
};

dram::dram(const sc_core::sc_module_name &name, const config &settings)
    : sc_module(name), self(std::make_unique<state>(*this))
{
    const owned_config loaded = settings.self->load(*this);
    const auto get = [&](const char *parameter) { return hd_config_get(loaded.get(), parameter); };
    self->row_hit_time =
        (get("dram.latency") + get("dram.t_cl")) * 1000000000000 / get("clock.dram");
    self->size = get("dram.size");
    self->bytes = mmap(nullptr, self->size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (self->bytes == MAP_FAILED)
        fail(*this, "configuration", "the host has no address space for dram.size; lower it");
    const hd_dram_listener listener = {
        self.get(),
        [](void *context, void *ticket) {
            static_cast<state *>(context)->accepted(*static_cast<state::access *>(ticket));
        },
        [](void *context, void *ticket) {
            static_cast<state *>(context)->ended(*static_cast<state::access *>(ticket));
        },
    };
    hd_error error;
    self->timer = hd_dram_timer_new(loaded.get(), listener, &error);
    if (!self->timer)
        fail(*this, "configuration", error.message);
}

dram::~dram() = default;

tlm::tlm_fw_transport_if<> &dram::attach(backward_port &socket)
{
    self->socket = &socket;
    return *self;
}

void dram::start_of_simulation()
{
    hd_dram_timer_start(self->timer);
}

std::uint64_t dram::counter(const std::string &name) const
{
    hd_error error;
    std::uint64_t value = 0;
    if (!hd_dram_timer_counter(self->timer, name.c_str(), &value, &error))
        fail(*this, "counter", error.message);
    return value;
}

} // namespace heddle::detail
