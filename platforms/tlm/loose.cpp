// Loose timing: one blocking call at a time, or a direct pointer, up to a quantum ahead of the
// kernel. This is Heddle's only SC_THREAD, because b_transport may wait.
#include "platforms/tlm/initiator.hpp"

#include <tlm_utils/tlm_quantumkeeper.h>

#include <algorithm>

namespace heddle
{
namespace
{

using sc_core::sc_time;
using sc_core::sc_time_stamp;

class loose_initiator : public initiator
{
public:
    loose_initiator(const sc_core::sc_object &module, bool dmi) : initiator(module), uses_dmi(dmi)
    {
        sc_core::sc_spawn([this] { run(); }, sc_core::sc_gen_unique_name("transport"));
    }

private:
    void send_queued() override
    {
        queued.notify();
    }

    [[noreturn]] void run()
    {
        tlm_utils::tlm_quantumkeeper keeper;
        keeper.reset();
        for (;;) {
            const sc_time busy_until = keeper.get_current_time();
            while (queue.empty())
                sc_core::wait(queued);
            if (busy_until <= sc_time_stamp())
                keeper.reset();
            sc_time delay = busy_until - std::min(busy_until, sc_time_stamp());
            transaction &t = take_queued();
            if (!access_directly(t, delay))
                transport(t, delay);
            answer(t, delay);
            t.release();
            keeper.set(delay);
            if (keeper.need_sync())
                keeper.sync();
        }
    }

    void transport(transaction &t, sc_time &delay)
    {
        const std::uint64_t address = t.get_address();
        (*socket)->b_transport(t, delay);
        if (!uses_dmi || !t.is_dmi_allowed() || region_for(t, address))
            return;
        tlm::tlm_generic_payload request;
        request.set_command(t.get_command());
        request.set_address(address);
        tlm::tlm_dmi region;
        if ((*socket)->get_direct_mem_ptr(request, region) && !holds(region))
            regions.push_back(region);
    }

    bool holds(const tlm::tlm_dmi &region) const
    {
        return std::any_of(regions.begin(), regions.end(), [&](const tlm::tlm_dmi &held) {
            return held.get_start_address() == region.get_start_address() &&
                   held.get_end_address() == region.get_end_address() &&
                   held.get_granted_access() == region.get_granted_access();
        });
    }

    const tlm::tlm_dmi *region_for(const transaction &t, std::uint64_t address) const
    {
        for (const tlm::tlm_dmi &region : regions)
            if (region.get_start_address() <= address &&
                address + t.get_data_length() - 1 <= region.get_end_address() &&
                (t.is_read() ? region.is_read_allowed() : region.is_write_allowed()))
                return &region;
        return nullptr;
    }

    bool access_directly(transaction &t, sc_time &delay) const
    {
        const tlm::tlm_dmi *region = region_for(t, t.get_address());
        if (!region)
            return false;
        unsigned char *memory =
            region->get_dmi_ptr() + (t.get_address() - region->get_start_address());
        if (t.is_read())
            std::copy_n(memory, t.get_data_length(), t.data.begin());
        for (unsigned i = 0; t.is_write() && i < t.get_data_length(); i++)
            if (!t.get_byte_enable_ptr() || t.enables[i])
                memory[i] = t.data[i];
        delay += t.is_read() ? region->get_read_latency() : region->get_write_latency();
        t.set_response_status(tlm::TLM_OK_RESPONSE);
        return true;
    }

    void invalidate_direct_mem_ptr(sc_dt::uint64 start_address, sc_dt::uint64 end_address) override
    {
        const auto overlaps = [&](const tlm::tlm_dmi &region) {
            return region.get_start_address() <= end_address &&
                   start_address <= region.get_end_address();
        };
        regions.erase(std::remove_if(regions.begin(), regions.end(), overlaps), regions.end());
    }

    tlm::tlm_sync_enum nb_transport_bw(tlm::tlm_generic_payload & /*payload*/,
                                       tlm::tlm_phase & /*phase*/, sc_time & /*delay*/) override
    {
        fail(owner, "protocol",
             (std::string(name) + ": the target answered a blocking call on the backward path")
                 .c_str());
    }

    bool uses_dmi;
    std::vector<tlm::tlm_dmi> regions;
    sc_core::sc_event queued;
};

} // namespace

std::unique_ptr<initiator> make_loose_initiator(const sc_core::sc_object &module, bool uses_dmi)
{
    return std::make_unique<loose_initiator>(module, uses_dmi);
}

} // namespace heddle
