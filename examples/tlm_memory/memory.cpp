// Device memory for unmodified CUDA programs, as a TLM-2.0 model of your own:
//
//     heddle run --gpu build/gpu.yaml ./program
//
// This one is approximately timed. It takes one request at a time at a fixed bandwidth, and answers
// each after a fixed latency.
#define SC_INCLUDE_DYNAMIC_PROCESSES
#include <heddle/tlm.hpp>
#include <tlm_utils/passthrough_target_socket.h>

#include <array>
#include <deque>
#include <iostream>
#include <unordered_map>

using sc_core::sc_time;

constexpr unsigned width = 256;

class memory : public sc_core::sc_module
{
public:
    tlm_utils::passthrough_target_socket<memory, width> socket{"socket"};

    memory(const sc_core::sc_module_name &name, std::uint64_t nanoseconds, std::uint64_t bandwidth)
        : sc_module(name), latency(static_cast<double>(nanoseconds), sc_core::SC_NS),
          time_for_32_bytes(32 / static_cast<double>(bandwidth), sc_core::SC_SEC)
    {
        socket.register_nb_transport_fw(this, &memory::forward);
        socket.register_b_transport(this, &memory::blocking);
        socket.register_transport_dbg(this, &memory::move_data);
        sc_core::sc_spawn_options options;
        options.spawn_method();
        options.set_sensitivity(&response_due);
        sc_core::sc_spawn([this] { respond(); }, "respond", &options);
    }

private:
    static constexpr unsigned page_size = 4096;
    const sc_time latency, time_for_32_bytes;

    // Heddle's transactions are aligned and short, so none crosses a page. It uses no byte enables
    // unless bus.byte_enables says so.
    unsigned move_data(tlm::tlm_generic_payload &payload)
    {
        unsigned char *bytes =
            &pages[payload.get_address() / page_size][payload.get_address() % page_size];
        if (payload.is_read())
            std::copy_n(bytes, payload.get_data_length(), payload.get_data_ptr());
        else
            std::copy_n(payload.get_data_ptr(), payload.get_data_length(), bytes);
        return payload.get_data_length();
    }

    // Returns how long its data occupies the memory.
    sc_time serve(tlm::tlm_generic_payload &payload)
    {
        const bool refused = payload.get_byte_enable_ptr();
        (payload.is_read() ? bytes_read : bytes_written) += refused ? 0 : move_data(payload);
        payload.set_response_status(refused ? tlm::TLM_BYTE_ENABLE_ERROR_RESPONSE
                                            : tlm::TLM_OK_RESPONSE);
        return sc_time::from_value((payload.get_data_length() + 31) / 32 *
                                   time_for_32_bytes.value());
    }

    void blocking(tlm::tlm_generic_payload &payload, sc_time &delay)
    {
        delay += serve(payload) + latency;
    }

    tlm::tlm_sync_enum forward(tlm::tlm_generic_payload &payload, tlm::tlm_phase &phase,
                               sc_time &delay)
    {
        if (phase == tlm::END_RESP) {
            responding = false;
            last_ends = sc_core::sc_time_stamp() + delay;
            response_due.notify(delay);
            return tlm::TLM_COMPLETED;
        }
        delay += serve(payload);
        if (responses.empty())
            response_due.notify(delay + latency);
        responses.emplace_back(sc_core::sc_time_stamp() + delay + latency, &payload);
        phase = tlm::END_REQ;
        return tlm::TLM_UPDATED;
    }

    void respond()
    {
        while (!responses.empty() && !responding) {
            tlm::tlm_generic_payload *payload = responses.front().second;
            const sc_time due = std::max(responses.front().first, last_ends);
            if (due > sc_core::sc_time_stamp()) {
                response_due.notify(due - sc_core::sc_time_stamp());
                return;
            }
            responses.pop_front();
            tlm::tlm_phase phase = tlm::BEGIN_RESP;
            sc_time delay = sc_core::SC_ZERO_TIME;
            responding = socket->nb_transport_bw(*payload, phase, delay) == tlm::TLM_ACCEPTED;
            last_ends = sc_core::sc_time_stamp() + delay;
        }
    }

    void end_of_simulation() override
    {
        std::cerr << name() << ": " << bytes_read << " bytes read, " << bytes_written
                  << " written\n";
    }

    std::unordered_map<std::uint64_t, std::array<unsigned char, page_size>> pages;
    std::deque<std::pair<sc_time, tlm::tlm_generic_payload *>> responses;
    sc_core::sc_event response_due;
    sc_time last_ends;
    bool responding = false;
    std::uint64_t bytes_read = 0, bytes_written = 0;
};

// Everything behind the GPU's socket: here only the memory, but it could be a whole SoC.
struct platform : sc_core::sc_module {
    memory ram;

    platform(const sc_core::sc_module_name &name, heddle::hosted_gpu<width> &gpu)
        : sc_module(name), ram("memory", gpu.parameter("latency"), gpu.parameter("bandwidth"))
    {
        gpu.memory.bind(ram.socket);
    }
};

constexpr hd_plugin_param params[] = {
    {"latency", "ns", 60, 1, 1000000, "From the end of a request to its response"},
    {"bandwidth", "byte/s", 900000000000, 1000000, 10000000000000, "Of requests' data"},
    {},
};

HD_PLUGIN(tlm_memory) = heddle::describe_memory<platform, width>("A TLM-2.0 memory", params);
