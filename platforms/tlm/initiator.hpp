// An hd_bus_port as a TLM-2.0 initiator: what the two timing styles share.
#pragma once

#include "components/memory/bus_port.h"
#include "platforms/tlm/config.hpp"
#include "ports/systemc/time.hpp"

#include <array>
#include <deque>
#include <optional>

namespace heddle
{

class initiator : public hd_bus_port, public tlm::tlm_bw_transport_if<>, tlm::tlm_mm_interface
{
public:
    explicit initiator(const sc_core::sc_object &module);
    void attach(detail::forward_port &to);

protected:
    // A target may change the payload's address, so nothing is looked up by that.
    struct transaction : tlm::tlm_generic_payload {
        using tlm::tlm_generic_payload::tlm_generic_payload;
        std::array<unsigned char, 128> data{}, enables{};
        std::uint32_t ticket = 0;
        std::uint64_t generation = 0;
        bool open = false; // sent, and not yet answered
    };

    // Called when `queue` has grown.
    virtual void send_queued() = 0;
    // Called when what is on the bus has been given up.
    virtual void forget_sent()
    {
    }

    transaction &take_queued();
    // The response is there `delay` from now. The caller must still release the transaction.
    void answer(transaction &done, const sc_core::sc_time &delay);
    const time_scale &scale();

    const sc_core::sc_object &owner;
    detail::forward_port *socket = nullptr;
    std::deque<transaction *> queue;

private:
    void enqueue(const hd_transfer &transfer);
    bool transport_debug(bool writes, std::uint64_t address, std::uint8_t *data, std::size_t size);
    void drop_queued();
    void free(tlm::tlm_generic_payload *payload) override;

    std::vector<std::unique_ptr<transaction>> transactions;
    std::vector<transaction *> spare;
    std::optional<time_scale> kernel_scale;
    std::uint64_t generation = 0, oldest_awaited = 0; // a generation ends when it is abandoned
    std::size_t on_bus = 0;
    sc_core::sc_time quiet_at; // the latest response that was annotated with a delay
};

std::unique_ptr<initiator> make_approximate_initiator(const sc_core::sc_object &module,
                                                      const hd_bus_port_options &options);
std::unique_ptr<initiator> make_loose_initiator(const sc_core::sc_object &module, bool uses_dmi);

struct detail::master::ports {
    ports(const sc_core::sc_object &module, owned_config configuration);

    owned_config settings;
    std::string plugin; // its name and a dot, for the GPU that `heddle run` drives
    std::vector<std::unique_ptr<initiator>> owned;
    std::vector<hd_bus_port *> each;
};

} // namespace heddle
