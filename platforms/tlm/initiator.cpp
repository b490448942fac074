#include "platforms/tlm/initiator.hpp"

#include <cstring>

namespace heddle
{

initiator::initiator(const sc_core::sc_object &module) : hd_bus_port{}, owner(module)
{
    start = [](hd_bus_port *port, const hd_transfer *transfer) {
        static_cast<initiator *>(port)->enqueue(*transfer);
    };
    debug = [](hd_bus_port *port, bool writes, uint64_t address, uint8_t *data, size_t size) {
        return static_cast<initiator *>(port)->transport_debug(writes, address, data, size);
    };
    abandon = [](hd_bus_port *port) { static_cast<initiator *>(port)->drop_queued(); };
    busy = [](const hd_bus_port *port) {
        const auto *self = static_cast<const initiator *>(port);
        return self->on_bus || sc_core::sc_time_stamp() < self->quiet_at;
    };
    give_up = [](hd_bus_port *port) {
        auto *self = static_cast<initiator *>(port);
        if (std::exchange(self->on_bus, 0))
            self->forget_sent();
        self->oldest_awaited = self->generation;
    };
}

void initiator::attach(detail::forward_port &to)
{
    socket = &to;
    name = to.name();
}

const time_scale &initiator::scale()
{
    return kernel_scale ? *kernel_scale : kernel_scale.emplace();
}

void initiator::enqueue(const hd_transfer &transfer)
{
    if (spare.empty()) {
        tlm::tlm_mm_interface *manager = this;
        spare.push_back(transactions.emplace_back(std::make_unique<transaction>(manager)).get());
    }
    transaction &t = *spare.back();
    spare.pop_back();
    t.acquire();
    t.ticket = transfer.ticket;
    t.generation = generation;
    t.set_command(transfer.written ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
    t.set_address(transfer.address);
    t.set_data_ptr(t.data.data());
    t.set_data_length(transfer.length);
    t.set_streaming_width(transfer.length);
    t.set_byte_enable_ptr(transfer.partial ? t.enables.data() : nullptr);
    t.set_byte_enable_length(transfer.partial ? transfer.length : 0);
    t.set_dmi_allowed(false);
    t.set_response_status(tlm::TLM_INCOMPLETE_RESPONSE);
    if (transfer.written)
        std::memcpy(t.data.data(), transfer.written, transfer.length);
    for (unsigned i = 0; transfer.partial && i < transfer.length; i++)
        t.enables[i] = transfer.enabled >> i & 1 ? TLM_BYTE_ENABLED : TLM_BYTE_DISABLED;
    queue.push_back(&t);
    send_queued();
}

initiator::transaction &initiator::take_queued()
{
    transaction &t = *queue.front();
    queue.pop_front();
    t.open = true;
    on_bus++;
    return t;
}

void initiator::answer(transaction &done, const sc_core::sc_time &delay)
{
    done.open = false;
    on_bus -= done.generation >= oldest_awaited;
    quiet_at = std::max(quiet_at, sc_core::sc_time_stamp() + delay);
    if (done.generation == generation)
        finish(user, done.ticket, done.is_read() ? done.data.data() : nullptr,
               done.is_response_ok() ? nullptr : done.get_response_string().c_str(),
               scale().picoseconds(delay));
}

void initiator::drop_queued()
{
    for (transaction *t : queue)
        t->release();
    queue.clear();
    generation++;
}

void initiator::free(tlm::tlm_generic_payload *payload)
{
    payload->reset();
    spare.push_back(static_cast<transaction *>(payload));
}

// A target may do only the first part of what it is asked.
bool initiator::transport_debug(bool writes, std::uint64_t address, std::uint8_t *data,
                                std::size_t size)
{
    for (std::size_t done = 0, more = 0; done < size; done += more) {
        tlm::tlm_generic_payload payload;
        payload.set_command(writes ? tlm::TLM_WRITE_COMMAND : tlm::TLM_READ_COMMAND);
        payload.set_address(address + done);
        payload.set_data_ptr(data + done);
        payload.set_data_length(static_cast<unsigned>(size - done));
        payload.set_streaming_width(payload.get_data_length());
        more = (*socket)->transport_dbg(payload);
        if (!more)
            return false;
    }
    return true;
}

} // namespace heddle
