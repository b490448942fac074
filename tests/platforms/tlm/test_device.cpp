// Registers, commands, faults, resets, and the module's manners towards the kernel.
#include "strict_memory.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace
{

bool contains(const std::string &text, const char *part)
{
    return text.find(part) != std::string::npos;
}

// The interrupt comes, and says why, with no help from the driver.
void expect_fault(rig &r, hd_device_status status, hd_device_fault fault, const char *words)
{
    if (!r.irq.read())
        sc_core::wait(r.irq.posedge_event());
    CHECK_EQUAL(r.read(HD_REG_IRQ_STATUS), HD_IRQ_FAULT);
    CHECK_EQUAL(r.read(HD_REG_STATUS), status);
    CHECK_EQUAL(r.read(HD_REG_FAULT), fault);
    CHECK(contains(r.fault_text(), words) && contains(rig::warnings(), words));
    hd_driver_write(&r.driver, HD_REG_IRQ_STATUS, HD_IRQ_FAULT);
    sc_core::wait(1, SC_NS);
    CHECK(!r.irq.read());
}

void start_quietly(rig &r)
{
    r.start();
    sc_core::wait(1, SC_NS); // for the fence's interrupt to fall
}

void bad_commands_halt_the_ring_and_can_be_skipped()
{
    const platform p(small_gpu(), [](rig &r) {
        const auto refused = [&](hd_device_fault fault, const char *words) {
            expect_fault(r, HD_DEVICE_HALTED, fault, words);
            CHECK_EQUAL(r.read(HD_REG_RING_HEAD), r.driver.tail - 1);
            CHECK(hd_driver_resume(&r.driver));
        };
        start_quietly(r);
        hd_ring_command command = hd_driver_command(HD_RING_LOAD, 1);
        command.text_size = 100;
        hd_driver_submit(&r.driver, &command);
        refused(HD_FAULT_ADDRESS, "command 3: its text, 100 bytes at 0x0, is not within");
        command.text_size = UINT32_MAX;
        hd_driver_submit(&r.driver, &command);
        refused(HD_FAULT_COMMAND, "the most is");
        command.opcode = 99;
        hd_driver_submit(&r.driver, &command);
        refused(HD_FAULT_COMMAND, "99 is no opcode");
        hd_driver_load(&r.driver, 1, "\nnonsense", 9);
        refused(HD_FAULT_MODULE, "module 1:2:");
        hd_driver_find(&r.driver, 1, "bias");
        refused(HD_FAULT_COMMAND, "there is no module 1");
        r.launch("mixx", one, warp, {});
        refused(HD_FAULT_MODULE, "mixx");
        r.launch("mix", one, warp, {1, 2, 3});
        refused(HD_FAULT_LAUNCH, "takes 32 bytes of arguments, but was given 24");
        r.launch("give_up", one, {2048, 1, 1}, {});
        refused(HD_FAULT_LAUNCH, "its block is (2048, 1, 1)");
        hd_driver_fill(&r.driver, r.driver.device_base + window_size, 0, 1);
        refused(HD_FAULT_ADDRESS, "is not in any allocation");
        r.compute();
    });
    rig::run_all();
}

void failures_need_a_reset_and_no_more()
{
    platform p(small_gpu(), [&](rig &r) {
        const auto failed_with = [&](hd_device_fault fault, const char *words) {
            expect_fault(r, HD_DEVICE_FAILED, fault, words);
            CHECK(!hd_driver_resume(&r.driver));
            r.finish(fault);
        };
        start_quietly(r);
        r.launch("give_up", one, warp, {});
        failed_with(HD_FAULT_KERNEL, "give_up");

        start_quietly(r);
        r.launch("scribble", one, warp, {r.driver.device_base + window_size});
        failed_with(HD_FAULT_ADDRESS, "illegal address");

        start_quietly(r);
        const std::uint64_t bad = r.put(std::vector<std::uint32_t>(32));
        p.memory.refused = hd_driver_bus_address(&r.driver, bad);
        r.launch("chase", one, warp, {bad, bad, 1});
        failed_with(HD_FAULT_BUS_ERROR, "TLM_ADDRESS_ERROR_RESPONSE to a read of 128 bytes");
        CHECK_EQUAL(hd_driver_read64(&r.driver, HD_REG_FAULT_ADDRESS), p.memory.refused);

        start_quietly(r);
        hd_driver_fill(&r.driver, bad, 0, 128);
        r.finish(HD_FAULT_BUS_ERROR);
        CHECK(contains(r.fault_text(), "to a write of 128 bytes"));
        p.memory.refused = UINT64_MAX;

        start_quietly(r);
        hd_driver_write(&r.driver, HD_REG_RING_TAIL, 1000);
        failed_with(HD_FAULT_SETUP, "RING_TAIL is 1000");

        const hd_driver_platform calls = r.driver.platform;
        CHECK_EQUAL(hd_driver_start(&r.driver, &calls, 4, window_size, 0), HD_FAULT_SETUP);
        CHECK(contains(r.fault_text(), "give multiples of 128"));
        start_and_compute(r);
    });
    rig::run_all();
}

void local_memory_must_fit_in_the_reserved_end()
{
    const platform p(small_gpu().set("gpu.clusters", "16").set("l2.size", "0"), [](rig &r) {
        r.start();
        const std::uint64_t data = r.put(std::vector<std::uint32_t>(1024));
        r.launch("mix", {4, 1, 1}, warp, {data, data, data, data});
        r.finish(HD_FAULT_ADDRESS);
        CHECK(contains(r.fault_text(), "of local memory"));
    });
    rig::run_all();
}

std::string scratch_path(const std::string &name)
{
    return std::filesystem::temp_directory_path() / ("heddle-" + name + std::to_string(getpid()));
}

void kernels_print_allocate_and_launch(bool debugs)
{
    constexpr std::uint64_t roomy = 34 << 20; // the launch buffers take 32 MiB
    const std::string path = scratch_path("printed");
    CHECK(std::freopen(path.c_str(), "w", stdout));
    platform p(small_gpu().set("memory.heap_size", "1MiB"), [](rig &r) {
        for (const std::uint64_t reserved : {reserved_size, roomy}) {
            r.start("services.ptx", reserved);
            const std::uint64_t out = r.put(std::vector<std::uint32_t>(8));
            r.launch("parent", one, one, {out});
            r.finish(reserved == roomy ? HD_FAULT_NONE : HD_FAULT_KERNEL);
            CHECK(reserved == roomy ? r.get<std::uint32_t>(out, 1)[0] == 42
                                    : contains(r.fault_text(), "raise RESERVED_SIZE"));
        }
    });
    p.memory.bytes.resize(window_size + roomy);
    p.memory.debugs = debugs;
    rig::run_all();
    std::ostringstream printed;
    printed << std::ifstream(path).rdbuf();
    std::filesystem::remove(path);
    CHECK_EQUAL(printed.str(), "42\n");
}

void services_work_by_debug_transport()
{
    kernels_print_allocate_and_launch(true);
}

void services_work_by_the_mirror()
{
    kernels_print_allocate_and_launch(false);
}

void reset_during_a_kernel(const heddle::config &settings, const std::function<void(rig &)> &reset)
{
    platform p(settings, [&](rig &r) {
        start_quietly(r);
        r.launch("scribble", one, warp, {r.put(std::vector<std::uint32_t>(1 << 14))});
        sc_core::wait(20, sc_core::SC_US);
        CHECK(r.read(HD_REG_STATUS) == HD_DEVICE_BUSY && p.memory.under_way > 0);
        reset(r);
        expect_fault(r, HD_DEVICE_STOPPED, HD_FAULT_RESET, "reset");
        CHECK_EQUAL(p.memory.under_way, 0);
        start_and_compute(r);
    });
    p.memory.latency = sc_time(1000, SC_NS);
    rig::run_all();
}

void the_reset_pin_ends_a_kernel()
{
    reset_during_a_kernel(small_gpu(), [](rig &r) {
        r.reset.write(true);
        sc_core::wait(5, sc_core::SC_US);
        CHECK(r.read(HD_REG_STATUS) == HD_DEVICE_RESETTING && !r.irq.read());
        r.reset.write(false);
    });
}

void write_reset(rig &r)
{
    hd_driver_write(&r.driver, HD_REG_CONTROL, HD_CONTROL_RESET);
}

void the_reset_register_ends_a_kernel()
{
    reset_during_a_kernel(small_gpu(), write_reset);
}

// The relays are slow, so the reset finds them and their FIFOs full.
void sc_module_plugins_survive_a_reset_during_a_kernel()
{
    const std::string path = scratch_path("gpu") + ".yaml";
    std::ofstream(path) << "version: 1\nbase: tiny\nplugins:\n"
                           "  a: {library: " SC_PLUGINS ", model: relay, insert: l2.request}\n"
                           "  b: {library: " SC_PLUGINS ", model: relay, insert: l2.miss}\n";
    reset_during_a_kernel(small_gpu(path), write_reset);
    std::filesystem::remove(path);
}

void the_ring_wraps_and_variables_can_be_found()
{
    const platform p(small_gpu(), [](rig &r) {
        constexpr unsigned launches = 3 * HD_DRIVER_ENTRIES;
        r.start();
        const std::uint64_t data = r.put(std::vector<std::uint32_t>(1024));
        for (unsigned i = 0; i < launches; i++)
            r.launch("mix", one, warp, {data, data + 128, data + 256, data + 512});
        hd_driver_find(&r.driver, 0, "calls");
        r.finish();
        const std::uint64_t calls = hd_driver_read64(&r.driver, HD_REG_RESULT);
        CHECK_EQUAL(r.get<std::uint32_t>(calls, 1)[0], launches * 32);
        std::uint64_t blocks = 0;
        CHECK(hd_driver_counter(&r.driver, "distributor.ctas_completed", &blocks));
        CHECK_EQUAL(blocks, launches);
        CHECK_EQUAL(r.gpu.counter("distributor.ctas_completed"), launches);
        CHECK(!hd_driver_counter(&r.driver, "distributor.ctas", &blocks));
    });
    rig::run_all();
}

void kernels_see_constants_that_the_cpu_wrote_whatever_the_back_door()
{
    const auto program = [](rig &r) {
        r.start("services.ptx");
        hd_driver_find(&r.driver, 0, "setting");
        r.finish();
        const std::uint32_t value = 42;
        hd_driver_put(&r.driver, hd_driver_read64(&r.driver, HD_REG_RESULT), &value, sizeof value);
        const std::uint64_t out = r.put(std::vector<std::uint32_t>(1));
        r.launch("read_setting", one, one, {out});
        r.finish();
        CHECK_EQUAL(r.get<std::uint32_t>(out, 1)[0], value);
    };
    const platform debugged(small_gpu(), program);
    const platform mirrored(small_gpu().set("bus.debug", "false"), program);
    rig::run_all();
}

void registers_refuse_what_they_cannot_do()
{
    const platform p(small_gpu(), [](rig &r) {
        std::array<std::uint32_t, 2> words{};
        const auto read = [&](std::uint64_t offset, unsigned size) {
            return r.access_register(tlm::TLM_READ_COMMAND, offset, words.data(), size);
        };
        CHECK_EQUAL(read(HD_REG_ID, 8), tlm::TLM_OK_RESPONSE);
        CHECK(words[0] == HD_DEVICE_ID && words[1] == HD_DEVICE_VERSION);
        CHECK_EQUAL(read(2, 4), tlm::TLM_BURST_ERROR_RESPONSE);
        CHECK_EQUAL(read(0, 1), tlm::TLM_BURST_ERROR_RESPONSE);
        CHECK_EQUAL(read(HD_REG_END - 4, 8), tlm::TLM_ADDRESS_ERROR_RESPONSE);
        start_quietly(r);
        hd_driver_write(&r.driver, HD_REG_MEMORY_SIZE, 0);
        CHECK_EQUAL(r.read(HD_REG_MEMORY_SIZE), window_size);
        CHECK(contains(rig::warnings(), "register at 0x28 is ignored"));

        hd_driver_write(&r.driver, HD_REG_IRQ_ENABLE, 0);
        const hd_ring_command fence = hd_driver_command(HD_RING_FENCE, 0);
        hd_driver_submit(&r.driver, &fence);
        sc_core::wait(5, sc_core::SC_US);
        CHECK(r.read(HD_REG_IRQ_STATUS) == HD_IRQ_FENCE && !r.irq.read());
        hd_driver_write(&r.driver, HD_REG_IRQ_ENABLE, HD_IRQ_FENCE);
        sc_core::wait(1, SC_NS);
        CHECK(r.irq.read());

        const std::uint64_t before = r.cycles();
        hd_driver_write(&r.driver, HD_REG_CONTROL, HD_CONTROL_SNAPSHOT);
        sc_core::wait(34, SC_NS);
        CHECK(r.cycles() > before + 4000);
    });
    rig::run_all();
}

void a_bad_configuration_is_reported_as_an_error()
{
    try {
        const heddle::gpu<64> gpu("gpu", heddle::config("tiny").set("bus.max_length", "48"));
    } catch (const sc_core::sc_report &report) {
        CHECK_EQUAL(std::string(report.get_msg_type()), "/heddle/configuration");
        CHECK(contains(report.get_msg(), "gpu: bus.min_length and bus.max_length are 1 and 48"));
        return;
    }
    CHECK(false);
}

void an_idle_gpu_schedules_nothing()
{
    const platform p(small_gpu());
    rig::run_all();
    const sc_time finished = time_now();
    sc_core::sc_start();
    CHECK(sc_time_stamp() - finished < sc_time(200, SC_NS) && !sc_core::sc_pending_activity());
}

// The resolution can still be set after the GPU is made, and its clock need not be a multiple.
void run_with_resolution(double value, sc_core::sc_time_unit unit)
{
    rig r("soc", "tiny", [](rig &self) {
        self.start();
        const sc_time before = time_now();
        const auto cycles = static_cast<double>(self.compute());
        const double seconds = cycles / self.read(HD_REG_CLOCK_KHZ) / 1000;
        CHECK(std::abs((sc_time_stamp() - before).to_seconds() - seconds) < 12e-9);
    });
    sc_core::sc_set_time_resolution(value, unit);
    strict_memory memory("memory");
    r.gpu.memory.bind(memory.socket);
    rig::run_all();
}

void the_resolution_may_be_coarser_than_the_clock()
{
    run_with_resolution(10, SC_NS);
}

void the_resolution_may_be_finer_than_a_picosecond()
{
    run_with_resolution(1, sc_core::SC_FS);
}

// When a signal of a VCD file takes a value that is neither 0 nor unknown.
std::vector<sc_time> times_of(const std::string &path, const std::string &scope,
                              const std::string &signal)
{
    std::ifstream file(path);
    std::vector<sc_time> times;
    std::string code, last_scope;
    double now = 0;
    for (std::string line; std::getline(file, line);) {
        std::array<std::string, 5> word;
        std::istringstream(line) >> word[0] >> word[1] >> word[2] >> word[3] >> word[4];
        if (word[0] == "$scope")
            last_scope = word[2];
        else if (word[0] == "$var" && last_scope == scope && word[4] == signal)
            code = word[3];
        else if (line[0] == '#')
            now = std::stod(line.substr(1));
        else if ((line[0] == 'b' && word[1] == code && contains(word[0], "1")) ||
                 line == '1' + code)
            times.emplace_back(now, sc_core::SC_PS);
    }
    return times;
}

void probes_are_traced_at_their_true_times()
{
    const std::string path = scratch_path("trace");
    std::size_t first_hop = 0;
    platform p(small_gpu(), [&](rig &r) {
        r.start(); // the trace must outlive the reset that the next start makes
        r.start();
        std::vector<std::uint32_t> next(32 * 4);
        for (std::uint32_t i = 0; i < next.size(); i++)
            next[i] = i + 32;
        first_hop = p.memory.begun.size() + 3; // after the command, its name and its arguments
        const std::uint64_t at = r.put(next);
        r.launch("chase", one, warp, {at, at + 3 * 128, 3});
        r.finish();
    });
    sc_core::sc_trace_file *file = sc_core::sc_create_vcd_trace_file(path.c_str());
    p.r.gpu.trace(file, "bus0.transactions,l2.miss.kind,l2.mshrs,sm0.warp0");
    rig::run_all();
    sc_core::sc_start();
    CHECK(!sc_core::sc_pending_activity());
    sc_core::sc_close_vcd_trace_file(file);

    // The socket is a follower, and L2 runs ahead of the kernel.
    const std::vector<sc_time> sent = times_of(path + ".vcd", "bus0", "transactions");
    const std::vector<sc_time> missed = times_of(path + ".vcd", "l2", "mshrs");
    std::filesystem::remove(path + ".vcd");
    for (std::size_t hop = 0; hop < 3; hop++)
        CHECK_EQUAL(std::count(sent.begin(), sent.end(), p.memory.begun.at(first_hop + hop)), 1);
    CHECK(!missed.empty());
    for (const sc_time &time : missed)
        CHECK_EQUAL(std::count(sent.begin(), sent.end(), time + sc_time(64, SC_NS)), 1);
}

void statistics_are_written_for_each_start()
{
    const std::filesystem::path folder = scratch_path("stats");
    std::filesystem::create_directory(folder);
    const platform p(small_gpu().stats(folder / "gpu.h5"), [](rig &r) {
        start_and_compute(r);
        start_and_compute(r);
    });
    rig::run_all();
    sc_core::sc_start(1, sc_core::SC_MS);
    CHECK(!sc_core::sc_pending_activity()); // samples do not keep an idle GPU awake
    sc_core::sc_stop();
    for (const char *name : {"gpu.h5", "gpu.2.h5"}) {
        std::ostringstream bytes;
        bytes << std::ifstream(folder / name).rdbuf();
        CHECK(contains(bytes.str(), "HDF") && contains(bytes.str(), "bytes_written"));
    }
    CHECK_EQUAL(rig::warnings(), "");
    std::filesystem::remove_all(folder);
}

} // namespace

std::vector<test_case> device_cases()
{
    return {CASE(bad_commands_halt_the_ring_and_can_be_skipped),
            CASE(failures_need_a_reset_and_no_more),
            CASE(local_memory_must_fit_in_the_reserved_end),
            CASE(the_reset_pin_ends_a_kernel),
            CASE(the_reset_register_ends_a_kernel),
            CASE(sc_module_plugins_survive_a_reset_during_a_kernel),
            CASE(services_work_by_debug_transport),
            CASE(services_work_by_the_mirror),
            CASE(the_ring_wraps_and_variables_can_be_found),
            CASE(kernels_see_constants_that_the_cpu_wrote_whatever_the_back_door),
            CASE(registers_refuse_what_they_cannot_do),
            CASE(a_bad_configuration_is_reported_as_an_error),
            CASE(an_idle_gpu_schedules_nothing),
            CASE(the_resolution_may_be_coarser_than_the_clock),
            CASE(the_resolution_may_be_finer_than_a_picosecond),
            CASE(probes_are_traced_at_their_true_times),
            CASE(statistics_are_written_for_each_start)};
}
