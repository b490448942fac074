// A traffic generator: while it is on, it reads a buffer in bursts, as a display or a camera would.
#pragma once

#include "bus.hpp"

#include <array>

class dma : public sc_core::sc_module, tlm::tlm_mm_interface
{
public:
    tlm_utils::simple_initiator_socket<dma, width> socket{"socket"};
    sc_core::sc_in<bool> on{"on"};

    dma(const sc_core::sc_module_name &name, std::uint64_t base, std::uint64_t size)
        : sc_module(name)
    {
        socket.register_nb_transport_bw(this, &dma::backward);
        for (tlm::tlm_generic_payload &payload : payloads) {
            payload.set_mm(this);
            spare.nb_write(&payload);
        }
        sc_core::sc_spawn([=] { run(base, size); });
    }

private:
    static constexpr unsigned burst = 256, outstanding = 16;

    [[noreturn]] void run(std::uint64_t base, std::uint64_t size)
    {
        for (std::uint64_t offset = 0;; offset = (offset + burst) % size) {
            if (!on.read())
                wait(on.posedge_event());
            tlm::tlm_generic_payload &payload = *spare.read();
            payload.acquire();
            payload.set_read();
            payload.set_address(base + offset);
            payload.set_data_ptr(unused.data());
            payload.set_data_length(burst);
            payload.set_streaming_width(burst);
            payload.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
            tlm::tlm_phase phase = tlm::BEGIN_REQ;
            sc_core::sc_time delay = sc_core::SC_ZERO_TIME;
            socket->nb_transport_fw(payload, phase, delay);
            wait(request_ended);
        }
    }

    tlm::tlm_sync_enum backward(tlm::tlm_generic_payload &payload, tlm::tlm_phase &phase,
                                sc_core::sc_time &delay)
    {
        if (phase == tlm::END_REQ) {
            request_ended.notify(delay);
            return tlm::TLM_ACCEPTED;
        }
        payload.release();
        return tlm::TLM_COMPLETED;
    }

    void free(tlm::tlm_generic_payload *payload) override
    {
        spare.nb_write(payload);
    }

    std::array<tlm::tlm_generic_payload, outstanding> payloads;
    std::array<unsigned char, burst> unused{};
    sc_core::sc_fifo<tlm::tlm_generic_payload *> spare{outstanding};
    sc_core::sc_event request_ended;
};
