// The memory sockets, and heddle::dram.
#include "strict_memory.hpp"

#include <filesystem>
#include <list>
#include <numeric>

namespace
{

using std::to_string;

// Everything that a machine shows of its timing.
std::vector<std::uint64_t> fingerprint(const rig &r)
{
    std::vector<std::uint64_t> values = {r.cycles()};
    for (std::uint32_t i = 0; i < r.read(HD_REG_COUNTERS); i++) {
        hd_driver_write(&r.driver, HD_REG_COUNTER_SELECT, i);
        values.push_back(hd_driver_read64(&r.driver, HD_REG_COUNTER_VALUE));
    }
    return values;
}

platform &add_random(std::list<platform> &platforms, unsigned seed, heddle::config settings)
{
    std::mt19937 random(seed);
    const auto below = [&](unsigned limit) { return static_cast<unsigned>(random() % limit); };
    const unsigned most = 128 >> below(4), least = below(2) ? 1 : most >> below(3);
    const bool enables = below(2);
    settings.set("bus.min_length", to_string(least)).set("bus.max_length", to_string(most));
    settings.set("bus.byte_enables", enables ? "true" : "false");
    settings.set("bus.ports", to_string(1 + below(2)));
    settings.set("bus.timing", seed % 4 ? "approximate" : "loose");
    settings.set("bus.latency", to_string(1 + below(100)));
    settings.set("bus.outstanding", to_string(4 << below(6)));
    settings.set("bus.response_time", to_string(below(3)));
    settings.set("bus.early_completion", below(2) ? "true" : "false");
    settings.set("l2.size", below(4) ? "8KiB" : "0");
    settings.set("clock.l2", to_string(700 + below(700)) + "MHz");
    platform &p = platforms.emplace_back(settings);
    p.memory.seed = seed;
    p.memory.min_length = least;
    p.memory.max_length = most;
    p.memory.takes_enables = enables;
    p.memory.debugs = below(2);
    p.memory.offers_dmi = below(2);
    p.memory.base = p.r.base = std::uint64_t{below(1000)} << 30;
    return p;
}

void random_targets_give_right_results()
{
    std::list<platform> platforms;
    for (unsigned seed = 1; seed <= 16; seed++)
        add_random(platforms, seed, small_gpu());
    rig::run_all();
    CHECK_EQUAL(rig::warnings(), "");
}

void windows_are_exact_at_the_socket()
{
    std::list<platform> windowed, stepped;
    for (const unsigned seed : {21U, 22U, 24U}) {
        add_random(windowed, seed, small_gpu());
        add_random(stepped, seed, small_gpu().lockstep());
    }
    rig::run_all();
    CHECK(windowed.front().memory.most_under_way > 1 && windowed.back().memory.blocking_calls > 0);
    for (auto a = windowed.begin(), b = stepped.begin(); a != windowed.end(); ++a, ++b) {
        CHECK(a->memory.begun == b->memory.begun);
        CHECK(fingerprint(a->r) == fingerprint(b->r));
    }
}

void threads_change_nothing_at_the_socket()
{
    const auto program = [](rig &r) {
        r.start();
        const std::uint64_t words = r.put(std::vector<std::uint32_t>(256));
        r.launch("chase", {12, 1, 1}, {256, 1, 1}, {words, words, 150}); // enough to start workers
        r.compute();
    };
    heddle::config settings = small_gpu().set("gpu.clusters", 12).set("sm.max_warps", 8);
    const platform alone(settings.threads(1), program), shared(settings.threads(3), program);
    rig::run_all();
    CHECK_EQUAL(std::distance(std::filesystem::directory_iterator("/proc/self/task"), {}), 3);
    CHECK(alone.memory.begun == shared.memory.begun);
    CHECK(fingerprint(alone.r) == fingerprint(shared.r));
}

constexpr std::uint32_t hops = 200;

// Each hop goes to a line that no cache has.
std::uint64_t chase(rig &r)
{
    constexpr std::uint32_t words = 32;
    std::vector<std::uint32_t> next((hops + 1) * words);
    std::iota(next.begin(), next.end(), words);
    r.start();
    const std::uint64_t trail = r.put(std::vector<std::uint32_t>(words)), before = r.cycles();
    r.launch("chase", one, warp, {r.put(next), trail, hops});
    r.finish();
    CHECK_EQUAL(r.get<std::uint32_t>(trail, words)[5], hops * words + 5);
    return r.cycles() - before;
}

// Beside the hops, six accesses wait their turn: the reads of three commands, of the kernel's name
// and of its arguments, and the write of the result.
constexpr std::uint64_t accesses = hops + 6;

void doubling_the_latency_slows_a_pointer_chase_by_that_for_each_hop()
{
    std::uint64_t near = 0, far = 0;
    platform a(small_gpu(), [&](rig &r) { near = chase(r); });
    platform b(small_gpu(), [&](rig &r) { far = chase(r); });
    a.memory.latency = sc_time(500, SC_NS);
    b.memory.latency = sc_time(1000, SC_NS);
    rig::run_all();
    CHECK_EQUAL(far - near, accesses * 500);
}

void two_different_gpus_share_one_memory()
{
    // The first fills the second's inputs, in the half of its window that they have in common.
    constexpr std::uint64_t shared_at = window_size / 2 + (200 << 10), size = 4096;
    sc_core::sc_event written;
    bool is_written = false;
    rig first("first", small_gpu(), [&](rig &r) {
        start_and_compute(r);
        hd_driver_fill(&r.driver, r.driver.device_base + shared_at, 0x42, size);
        r.finish();
        is_written = true;
        written.notify();
    });
    rig second("second", small_gpu().set("gpu.clusters", "3").period(sc_time(1.25, SC_NS)),
               [&](rig &r) {
                   start_and_compute(r);
                   if (!is_written)
                       sc_core::wait(written);
                   const std::uint64_t from = r.driver.device_base + shared_at - r.base;
                   const std::uint64_t to = r.put(std::vector<std::uint8_t>(size));
                   hd_driver_copy(&r.driver, to, from, size);
                   r.finish();
                   CHECK(r.get<std::uint8_t>(to, size) == std::vector<std::uint8_t>(size, 0x42));
               });
    second.base = 320 << 10;
    strict_memory memory("memory");
    memory.seed = 3;
    first.gpu.memory.bind(memory.socket);
    second.gpu.memory.bind(memory.socket);
    rig::run_all();
    CHECK(memory.by_socket[0] > 100 && memory.by_socket[1] > 100);
    CHECK_EQUAL(second.read(HD_REG_CLOCK_KHZ), 800000);
    CHECK(first.read(HD_REG_SMS) != second.read(HD_REG_SMS));
}

void a_dropped_response_is_reported_by_name()
{
    platform p(small_gpu().set("bus.timeout", "5000"), [&](rig &r) {
        r.start();
        const std::uint64_t lost = r.put(std::vector<std::uint32_t>(32));
        p.memory.dropped = hd_driver_bus_address(&r.driver, lost);
        r.launch("chase", one, warp, {lost, lost, 1});
        r.finish(HD_FAULT_BUS_TIMEOUT);
        // The bridge's notice takes distributor.latency to reach the host.
        CHECK_EQUAL(sc_time_stamp() - p.memory.begun.back(), sc_time(5000 + 32, SC_NS));
        CHECK_EQUAL(hd_driver_read64(&r.driver, HD_REG_FAULT_ADDRESS), p.memory.dropped);
        std::ostringstream text;
        text << "/heddle/fault " << r.gpu.memory.name()
             << ": no response to the read of the line at bus address 0x" << std::hex
             << p.memory.dropped;
        CHECK_EQUAL(rig::warnings().find(text.str()), 0);
        p.memory.dropped = UINT64_MAX;
        start_and_compute(r);
    });
    rig::run_all();
}

void direct_pointers_replace_calls_until_they_are_invalidated()
{
    platform without(small_gpu().set("bus.timing", "loose").set("bus.dmi", "false"));
    platform p(small_gpu().set("bus.timing", "loose"), [&](rig &r) {
        start_and_compute(r);
        CHECK_EQUAL(p.memory.blocking_calls, 1);
        p.memory.move_elsewhere();
        r.compute();
        CHECK_EQUAL(p.memory.blocking_calls, 2);
    });
    without.memory.offers_dmi = p.memory.offers_dmi = true;
    rig::run_all();
    CHECK_EQUAL(without.memory.blocking_calls, without.r.gpu.counter("bus.transactions"));
}

void loose_timing_runs_ahead_by_less_than_the_quantum()
{
    const sc_time quantum(1000, SC_NS);
    tlm::tlm_global_quantum::instance().set(quantum);
    platform p(small_gpu().set("bus.timing", "loose"));
    rig::run_all();
    CHECK(p.memory.furthest_ahead > quantum / 2 && p.memory.furthest_ahead < quantum);
}

void each_parameter_does_what_it_says()
{
    std::uint64_t usual_chase = 0, slow_chase = 0;
    platform usual(small_gpu()), ports(small_gpu().set("bus.ports", "2"));
    platform few(small_gpu().set("bus.outstanding", "1")),
        quiet(small_gpu().set("bus.debug", "false"));
    platform enables(small_gpu().set("bus.byte_enables", "true"));
    platform early(small_gpu().set("bus.early_completion", "true"));
    std::uint64_t unready_chase = 0;
    const platform unready(small_gpu().set("bus.response_time", "3"),
                           [&](rig &r) { unready_chase = chase(r); });
    platform based(small_gpu().set("bus.base", "0x8000"),
                   [](rig &r) { CHECK_EQUAL(r.read(HD_REG_MEMORY_BASE), 0x8000); });
    const platform near(small_gpu(), [&](rig &r) { usual_chase = chase(r); });
    const platform far(small_gpu().set("bus.latency", "74"),
                       [&](rig &r) { slow_chase = chase(r); });
    enables.memory.takes_enables = true;
    rig::run_all();
    // With one request under way at a time, their waits cannot add up to more than the run.
    CHECK(usual.r.gpu.counter("bus.wait") > usual.r.cycles());
    CHECK(few.r.gpu.counter("bus.wait") < few.r.cycles());
    CHECK(ports.memory.by_socket[0] > 100 && ports.memory.by_socket[1] > 100);
    CHECK(usual.memory.debug_calls > 0 && quiet.memory.debug_calls == 0);
    CHECK(enables.memory.with_enables > 0 &&
          enables.memory.transactions < usual.memory.transactions);
    CHECK_EQUAL(early.memory.end_responses, 0);
    CHECK_EQUAL(usual.memory.end_responses, usual.memory.transactions);
    CHECK_EQUAL(unready_chase - usual_chase,
                (accesses - 1) * 3); // the flush hides so short a write
    // Ten cycles more, each way, for each hop and for the few other accesses.
    CHECK(slow_chase - usual_chase >= hops * 20 && slow_chase - usual_chase <= (hops + 10) * 20);
    CHECK(usual.r.gpu.counter("bus.bytes_read") >= 8192 &&
          usual.r.gpu.counter("bus.bytes_written") >= 8192);
}

void the_built_in_dram_is_a_target()
{
    const heddle::config settings =
        heddle::config("tiny").set("clock.dram", "1GHz").set("dram.t_refi", "0");
    heddle::dram<> approximate("approximate", settings), loose("loose", settings),
        timed("timed", settings);
    rig a("a", small_gpu().set("bus.byte_enables", "true").set("bus.early_completion", "true"),
          start_and_compute);
    rig b("b", small_gpu().set("bus.timing", "loose"), start_and_compute);
    rig c("c", small_gpu(), [&](rig &r) {
        // A cycle to the front and one to the channel; then t_rcd if the row is closed, t_cl, a
        // burst and the controller's latency.
        for (const double cycles : {2 + 12 + 12 + 1 + 20, 2 + 12 + 1 + 20}) {
            const sc_time before = time_now();
            CHECK_EQUAL(r.get<std::uint32_t>(0, 8)[0], 0);
            CHECK_EQUAL(sc_time_stamp() - before, sc_time(cycles, SC_NS));
        }
    });
    a.gpu.memory.bind(approximate.socket);
    b.gpu.memory.bind(loose.socket);
    c.gpu.memory.bind(timed.socket);
    rig::run_all();
    CHECK_EQUAL(timed.counter("dram.row_misses"), 1);
    CHECK_EQUAL(timed.counter("dram.row_hits"), 1);
    CHECK(approximate.counter("dram.requests") > a.gpu.counter("bus.transactions"));
}

void the_built_in_dram_outlives_a_caller_that_is_killed()
{
    heddle::dram<> ram("ram", "tiny");
    rig soc("soc", small_gpu(), [](rig &r) {
        sc_core::sc_process_handle caller = sc_core::sc_spawn([&] { r.get<std::uint32_t>(0, 8); });
        sc_core::wait(5, SC_NS);
        CHECK(!caller.terminated());
        caller.kill();
        start_and_compute(r);
    });
    soc.gpu.memory.bind(ram.socket);
    rig::run_all();
    sc_core::sc_start(1, sc_core::SC_MS);
    CHECK(!sc_core::sc_pending_activity()); // refresh does not keep it awake
}

} // namespace

std::vector<test_case> memory_cases()
{
    return {CASE(random_targets_give_right_results),
            CASE(windows_are_exact_at_the_socket),
            CASE(threads_change_nothing_at_the_socket),
            CASE(doubling_the_latency_slows_a_pointer_chase_by_that_for_each_hop),
            CASE(two_different_gpus_share_one_memory),
            CASE(a_dropped_response_is_reported_by_name),
            CASE(direct_pointers_replace_calls_until_they_are_invalidated),
            CASE(loose_timing_runs_ahead_by_less_than_the_quantum),
            CASE(each_parameter_does_what_it_says),
            CASE(the_built_in_dram_is_a_target),
            CASE(the_built_in_dram_outlives_a_caller_that_is_killed)};
}
