// A target that checks all that the base protocol and Heddle's manual promise it, and takes the
// liberties that the protocol allows.
#pragma once

#include "rig.hpp"

#include <tlm_utils/multi_passthrough_target_socket.h>

#include <unistd.h>

#include <deque>
#include <map>
#include <random>

struct strict_memory : sc_core::sc_module {
    tlm_utils::multi_passthrough_target_socket<strict_memory> socket{"socket"};
    std::vector<unsigned char> bytes = std::vector<unsigned char>(2 * window_size, 0xA5);
    std::uint64_t base = 0;

    sc_time latency{40, SC_NS};
    unsigned seed = 0; // if not 0, each transaction has a random style and random delays
    unsigned min_length = 1, max_length = 128;
    bool takes_enables = false, debugs = true, offers_dmi = false;
    std::uint64_t refused = UINT64_MAX, dropped = UINT64_MAX; // bus addresses of lines

    unsigned transactions = 0, with_enables = 0, blocking_calls = 0, debug_calls = 0;
    unsigned end_responses = 0, under_way = 0, most_under_way = 0;
    std::map<int, unsigned> by_socket;
    std::vector<sc_time> begun;
    sc_time furthest_ahead;

    explicit strict_memory(const sc_core::sc_module_name &name) : sc_module(name)
    {
        socket.register_nb_transport_fw(this, &strict_memory::forward);
        socket.register_b_transport(this, &strict_memory::blocking);
        socket.register_transport_dbg(this, &strict_memory::debug);
        socket.register_get_direct_mem_ptr(this, &strict_memory::grant);
        sc_core::sc_spawn_options options;
        options.spawn_method();
        options.set_sensitivity(&due);
        sc_core::sc_spawn([this] { do_agenda(); }, "agenda", &options);
    }

    // The old bytes stay where a stale pointer would find them.
    void move_elsewhere()
    {
        socket[0]->invalidate_direct_mem_ptr(base, base + bytes.size() - 1);
        bytes = abandoned.emplace_back(std::move(bytes));
    }

private:
    enum style { complete, update_to_response, update_to_end, skip_end, four_phases, styles };

    struct link {
        const tlm::tlm_generic_payload *requesting = nullptr, *responding = nullptr;
        sc_time request_ends, response_ends;
        std::deque<std::pair<tlm::tlm_generic_payload *, sc_time>> responses;
    };

    void later(const sc_time &delay, const std::function<void()> &action)
    {
        agenda.emplace(sc_time_stamp() + delay, action);
        due.notify(delay);
    }

    void do_agenda()
    {
        while (!agenda.empty() && agenda.begin()->first == sc_time_stamp())
            agenda.extract(agenda.begin()).mapped()();
        if (!agenda.empty())
            due.notify(agenda.begin()->first - sc_time_stamp());
    }

    void check(int port, const tlm::tlm_generic_payload &payload)
    {
        const unsigned length = payload.get_data_length();
        CHECK_EQUAL(gettid(), getpid()); // and not on a worker
        CHECK(payload.has_mm() && payload.get_ref_count() > 0);
        CHECK(length >= min_length && length <= max_length && (length & (length - 1)) == 0);
        CHECK_EQUAL(payload.get_address() % length, 0);
        CHECK_EQUAL(payload.get_streaming_width(), length);
        CHECK_EQUAL(payload.get_response_status(), tlm::TLM_INCOMPLETE_RESPONSE);
        CHECK(!payload.is_dmi_allowed());
        CHECK(!payload.get_byte_enable_ptr() ||
              (takes_enables && payload.get_byte_enable_length() == length));
        with_enables += payload.get_byte_enable_ptr() != nullptr;
        transactions++;
        by_socket[port]++;
        begun.push_back(sc_time_stamp());
    }

    void move_data(tlm::tlm_generic_payload &payload)
    {
        const std::uint64_t address = payload.get_address(), offset = address - base;
        const bool good =
            offset < bytes.size() && (address / 128 * 128 != refused || !payload.has_mm());
        unsigned char *data = payload.get_data_ptr(), *enables = payload.get_byte_enable_ptr();
        for (unsigned i = 0; good && i < payload.get_data_length(); i++) {
            if (payload.is_read())
                data[i] = bytes.at(offset + i);
            else if (!enables || enables[i])
                bytes.at(offset + i) = data[i];
        }
        payload.set_response_status(good ? tlm::TLM_OK_RESPONSE : tlm::TLM_ADDRESS_ERROR_RESPONSE);
        payload.set_address(~address);
        payload.set_dmi_allowed(offers_dmi);
    }

    void blocking(int port, tlm::tlm_generic_payload &payload, sc_time &delay)
    {
        if (payload.has_mm()) {
            check(port, payload);
            blocking_calls++;
            furthest_ahead = std::max(furthest_ahead, delay);
        }
        move_data(payload);
        delay += latency;
    }

    unsigned debug(int /*port*/, tlm::tlm_generic_payload &payload)
    {
        debug_calls++;
        if (!debugs)
            return 0;
        payload.set_data_length(std::min(payload.get_data_length(), 24U));
        move_data(payload);
        return payload.is_response_ok() ? payload.get_data_length() : 0;
    }

    bool grant(int /*port*/, tlm::tlm_generic_payload & /*payload*/, tlm::tlm_dmi &region)
    {
        region.set_dmi_ptr(bytes.data());
        region.set_start_address(base);
        region.set_end_address(base + bytes.size() - 1);
        region.allow_read_write();
        region.set_read_latency(latency);
        region.set_write_latency(latency);
        return true;
    }

    sc_time up_to(unsigned nanoseconds)
    {
        return {seed ? static_cast<double>(random() % (1000 * nanoseconds)) : 0, sc_core::SC_PS};
    }

    tlm::tlm_sync_enum forward(int port, tlm::tlm_generic_payload &payload, tlm::tlm_phase &phase,
                               sc_time &delay)
    {
        link &l = links[port];
        if (phase == tlm::END_RESP) {
            end_responses++;
            end_response(port, payload, delay);
            return tlm::TLM_COMPLETED;
        }
        CHECK(phase == tlm::BEGIN_REQ && !l.requesting &&
              sc_time_stamp() + delay >= l.request_ends);
        if (!transactions)
            random.seed(seed);
        check(port, payload);
        const sc_time accept = up_to(3), wait = accept + latency + up_to(200),
                      annotation = up_to(2);
        auto chosen = seed ? static_cast<style>(random() % styles) : four_phases;
        if (chosen <= update_to_response && under_way)
            chosen = update_to_end; // another response could overlap this one
        if (chosen == complete) {
            move_data(payload);
            l.request_ends = sc_time_stamp() + (delay += accept);
            return tlm::TLM_COMPLETED;
        }
        most_under_way = std::max(most_under_way, ++under_way);
        payload.acquire();
        if (chosen == update_to_response) {
            move_data(payload);
            l.responding = &payload;
            l.request_ends = sc_time_stamp() + (delay += accept);
            phase = tlm::BEGIN_RESP;
            return tlm::TLM_UPDATED;
        }
        if (payload.get_address() / 128 * 128 != dropped)
            later(wait, [this, port, &payload, annotation] {
                move_data(payload); // so late that a write can be overtaken
                links[port].responses.emplace_back(&payload, annotation);
                respond(port);
            });
        if (chosen == update_to_end) {
            l.request_ends = sc_time_stamp() + (delay += accept);
            phase = tlm::END_REQ;
            return tlm::TLM_UPDATED;
        }
        l.requesting = &payload;
        if (chosen == four_phases)
            later(accept, [this, port, &payload, end = annotation]() mutable {
                CHECK_EQUAL(call_back(port, payload, tlm::END_REQ, end), tlm::TLM_ACCEPTED);
            });
        return tlm::TLM_ACCEPTED;
    }

    tlm::tlm_sync_enum call_back(int port, tlm::tlm_generic_payload &payload, tlm::tlm_phase phase,
                                 sc_time &delay)
    {
        link &l = links[port];
        if (l.requesting == &payload) {
            l.requesting = nullptr;
            l.request_ends = sc_time_stamp() + delay;
        }
        return socket[port]->nb_transport_bw(payload, phase, delay);
    }

    void respond(int port)
    {
        link &l = links[port];
        if (l.responding || l.responses.empty() || sc_time_stamp() < l.response_ends)
            return;
        auto [payload, annotation] = l.responses.front();
        l.responses.pop_front();
        l.responding = payload;
        if (call_back(port, *payload, tlm::BEGIN_RESP, annotation) != tlm::TLM_ACCEPTED)
            end_response(port, *payload, annotation);
    }

    void end_response(int port, tlm::tlm_generic_payload &payload, const sc_time &delay)
    {
        link &l = links[port];
        CHECK(l.responding == &payload);
        l.responding = nullptr;
        l.response_ends = sc_time_stamp() + delay;
        under_way--;
        payload.release();
        later(delay, [this, port] { respond(port); });
    }

    std::map<int, link> links;
    std::multimap<sc_time, std::function<void()>> agenda;
    sc_core::sc_event due;
    std::minstd_rand random{1}; // NOLINT(cert-msc32-c,cert-msc51-cpp): a test must repeat
    std::deque<std::vector<unsigned char>> abandoned;
};

// A rig with such a memory on each of its sockets.
struct platform {
    rig r;
    strict_memory memory;

    explicit platform(const heddle::config &settings,
                      const std::function<void(rig &)> &program = start_and_compute)
        : r(sc_core::sc_gen_unique_name("soc"), settings, program),
          memory(sc_core::sc_gen_unique_name("memory"))
    {
        for (unsigned i = 0; i < r.gpu.memory_sockets(); i++)
            r.gpu.memory_socket(i).bind(memory.socket);
    }
};
