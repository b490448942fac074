// Approximate timing: the base protocol's four phases, by either path and with any left out.
#include "platforms/tlm/initiator.hpp"

namespace heddle
{
namespace
{

using sc_core::sc_time;
using sc_core::sc_time_stamp;

class approximate_initiator : public initiator
{
public:
    approximate_initiator(const sc_core::sc_object &module, const hd_bus_port_options &options)
        : initiator(module), completes_early(options.early_completion),
          response_time(options.response_time)
    {
        spawn_method("request", may_request, [this] { send_queued(); });
        spawn_method("respond", may_respond, [this] { end_responses(); });
    }

private:
    // One request at a time: the next may begin when the last has ended.
    void send_queued() override
    {
        while (!queue.empty() && !requesting) {
            if (sc_time_stamp() < request_ends) {
                may_request.notify(request_ends - sc_time_stamp());
                return;
            }
            begin_request(take_queued());
        }
    }

    void begin_request(transaction &t)
    {
        tlm::tlm_phase phase = tlm::BEGIN_REQ;
        sc_time delay = sc_core::SC_ZERO_TIME;
        requesting = &t;
        const tlm::tlm_sync_enum status = (*socket)->nb_transport_fw(t, phase, delay);
        if (status == tlm::TLM_ACCEPTED)
            return;
        end_request(t, delay);
        if (status == tlm::TLM_COMPLETED) {
            answer(t, delay);
            t.release();
        } else if (phase == tlm::BEGIN_RESP) {
            end_response_later(t, delay);
        } else if (phase != tlm::END_REQ) {
            refuse(phase);
        }
    }

    // A response implies the end of its request.
    bool end_request(const transaction &t, const sc_time &delay)
    {
        if (requesting != &t)
            return false;
        requesting = nullptr;
        request_ends = sc_time_stamp() + delay;
        return true;
    }

    tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload &payload, tlm::tlm_phase &phase,
                                       sc_time &delay) override
    {
        if (phase == tlm::BEGIN_REQ || phase == tlm::END_RESP)
            refuse(phase);
        if (phase != tlm::END_REQ && phase != tlm::BEGIN_RESP)
            return tlm::TLM_ACCEPTED; // an ignorable phase
        auto *t = dynamic_cast<transaction *>(&payload);
        if (!t || !t->open)
            refuse(phase);
        // The forward path may not be called from the backward one.
        if (end_request(*t, delay) && !queue.empty())
            may_request.notify(delay);
        if (phase == tlm::END_REQ)
            return tlm::TLM_ACCEPTED;
        if (!completes_early) {
            end_response_later(*t, delay);
            return tlm::TLM_ACCEPTED;
        }
        delay += scale().kernel_time(response_time);
        answer(*t, delay);
        t->release();
        return tlm::TLM_COMPLETED;
    }

    void end_response_later(transaction &t, const sc_time &delay)
    {
        const sc_time ends = delay + scale().kernel_time(response_time);
        answer(t, ends);
        responding.emplace_back(sc_time_stamp() + ends, &t);
        may_respond.notify(ends);
    }

    void end_responses()
    {
        while (!responding.empty() && responding.front().first <= sc_time_stamp()) {
            transaction &t = *responding.front().second;
            responding.pop_front();
            tlm::tlm_phase phase = tlm::END_RESP;
            sc_time delay = sc_core::SC_ZERO_TIME;
            (*socket)->nb_transport_fw(t, phase, delay);
            t.release();
        }
        if (!responding.empty())
            may_respond.notify(responding.front().first - sc_time_stamp());
    }

    void forget_sent() override
    {
        requesting = nullptr;
    }

    void invalidate_direct_mem_ptr(sc_dt::uint64 /*start*/, sc_dt::uint64 /*end*/) override
    {
    }

    [[noreturn]] void refuse(const tlm::tlm_phase &phase) const
    {
        fail(owner, "protocol",
             (std::string(name) + ": the target gave " + phase.get_name() +
              " for a transaction that was not waiting for it, against the base protocol")
                 .c_str());
    }

    bool completes_early;
    hd_time response_time;
    const transaction *requesting = nullptr;
    sc_time request_ends;
    std::deque<std::pair<sc_time, transaction *>> responding;
    sc_core::sc_event may_request, may_respond;
};

} // namespace

std::unique_ptr<initiator> make_approximate_initiator(const sc_core::sc_object &module,
                                                      const hd_bus_port_options &options)
{
    return std::make_unique<approximate_initiator>(module, options);
}

} // namespace heddle
