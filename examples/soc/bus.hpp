// A shared bus: masters take turns, each for as long as its data takes. The GPU's registers are on
// it too, for blocking calls.
#pragma once

#include <systemc>
#include <tlm_utils/multi_passthrough_target_socket.h>
#include <tlm_utils/simple_initiator_socket.h>

#include <map>

constexpr unsigned width = 256; // bits
constexpr std::uint64_t gpu_registers = 0x4000'0000;

class bus : public sc_core::sc_module
{
public:
    tlm_utils::multi_passthrough_target_socket<bus, width> masters{"masters"};
    tlm_utils::simple_initiator_socket<bus, width> memory{"memory"}, registers{"registers"};

    bus(const sc_core::sc_module_name &name, const sc_core::sc_time &clock_period)
        : sc_module(name), period(clock_period)
    {
        masters.register_b_transport(this, &bus::blocking);
        masters.register_nb_transport_fw(this, &bus::forward);
        masters.register_transport_dbg(this, &bus::debug);
        memory.register_nb_transport_bw(this, &bus::backward);
        sc_core::sc_spawn([this] { arbitrate(); });
    }

private:
    void blocking(int /*master*/, tlm::tlm_generic_payload &payload, sc_core::sc_time &delay)
    {
        const bool is_register = payload.get_address() >= gpu_registers;
        payload.set_address(payload.get_address() - (is_register ? gpu_registers : 0));
        delay += period;
        (is_register ? registers : memory)->b_transport(payload, delay);
    }

    unsigned debug(int /*master*/, tlm::tlm_generic_payload &payload)
    {
        return memory->transport_dbg(payload);
    }

    tlm::tlm_sync_enum forward(int master, tlm::tlm_generic_payload &payload, tlm::tlm_phase &phase,
                               sc_core::sc_time &delay)
    {
        if (phase != tlm::BEGIN_REQ)
            return memory->nb_transport_fw(payload, phase, delay);
        owners[&payload] = master;
        requests.nb_write(&payload); // each master has at most one
        return tlm::TLM_ACCEPTED;
    }

    tlm::tlm_sync_enum backward(tlm::tlm_generic_payload &payload, tlm::tlm_phase &phase,
                                sc_core::sc_time &delay)
    {
        if (phase == tlm::END_REQ)
            request_ended.notify(delay);
        return masters[owners[&payload]]->nb_transport_bw(payload, phase, delay);
    }

    // heddle::dram ends each request with END_REQ, or completes it at once with an error.
    [[noreturn]] void arbitrate()
    {
        for (;;) {
            tlm::tlm_generic_payload &payload = *requests.read();
            const unsigned beats = (payload.get_data_length() * 8 + width - 1) / width;
            wait(beats * period);
            tlm::tlm_phase phase = tlm::BEGIN_REQ;
            sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
            if (memory->nb_transport_fw(payload, phase, delay) == tlm::TLM_ACCEPTED)
                wait(request_ended);
            else
                backward(payload, phase = tlm::BEGIN_RESP, delay);
        }
    }

    sc_core::sc_time period;
    sc_core::sc_fifo<tlm::tlm_generic_payload *> requests;
    std::map<const tlm::tlm_generic_payload *, int> owners;
    sc_core::sc_event request_ended;
};
