#include "rig.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <fstream>
#include <iostream>
#include <numeric>

void failed(const char *file, int line, const std::string &what)
{
    std::cerr << file << ':' << line << ": " << what << ", at " << sc_time_stamp() << '\n'
              << rig::warnings();
    _exit(1);
}

heddle::config small_gpu(const std::string &base)
{
    return heddle::config(base)
        .period(sc_time(1, SC_NS))
        .set("l2.size", "8KiB")
        .set("copy.latency", 0)
        .set("crossbar.latency", "32")
        .set("distributor.latency", "32");
}

namespace
{

unsigned &programs_running()
{
    static unsigned count = 0;
    return count;
}

void collect_warning(const sc_core::sc_report &report, const sc_core::sc_actions &actions)
{
    if (report.get_severity() == sc_core::SC_WARNING)
        rig::warnings() += std::string(report.get_msg_type()) + ' ' + report.get_msg() + '\n';
    else if (report.get_severity() != sc_core::SC_INFO)
        sc_core::sc_report_handler::default_handler(report, actions);
}

void fill(tlm::tlm_generic_payload &payload, tlm::tlm_command command, std::uint64_t address,
          const void *data, std::size_t size)
{
    payload.set_command(command);
    payload.set_address(address);
    payload.set_data_ptr(static_cast<unsigned char *>(const_cast<void *>(data)));
    payload.set_data_length(static_cast<unsigned>(size));
    payload.set_streaming_width(payload.get_data_length());
}

} // namespace

std::string &rig::warnings()
{
    static std::string text;
    return text;
}

rig::rig(const sc_core::sc_module_name &name, const heddle::config &settings,
         const std::function<void(rig &)> &program)
    : sc_module(name), gpu("gpu", settings)
{
    socket.bind(gpu.regs);
    gpu.irq.bind(irq);
    gpu.reset.bind(reset);
    driver.platform = {
        this,
        [](void *self, uint32_t offset) { return static_cast<rig *>(self)->read(offset); },
        [](void *self, uint32_t offset, uint32_t value) {
            CHECK_EQUAL(static_cast<rig *>(self)->access_register(tlm::TLM_WRITE_COMMAND, offset,
                                                                  &value, sizeof value),
                        tlm::TLM_OK_RESPONSE);
        },
        [](void *self, uint64_t address, const void *data, size_t size) {
            static_cast<rig *>(self)->access_memory(tlm::TLM_WRITE_COMMAND, address, data, size);
        },
        [](void *self, bool for_interrupt) {
            const sc_core::sc_signal<bool> &level = static_cast<rig *>(self)->irq;
            if (for_interrupt && !level.read())
                sc_core::wait(level.posedge_event());
            else
                sc_core::wait(50, SC_NS);
        },
    };
    programs_running()++;
    sc_core::sc_spawn([this, program] {
        program(*this);
        if (--programs_running() == 0)
            sc_core::sc_pause();
    });
}

void rig::run_all()
{
    sc_core::sc_start(sc_time(50, sc_core::SC_MS), sc_core::SC_EXIT_ON_STARVATION);
    CHECK_EQUAL(programs_running(), 0);
}

tlm::tlm_response_status rig::access_register(tlm::tlm_command command, std::uint64_t offset,
                                              void *data, unsigned size)
{
    tlm::tlm_generic_payload payload;
    sc_time delay = sc_core::SC_ZERO_TIME;
    fill(payload, command, offset, data, size);
    socket->b_transport(payload, delay);
    return payload.get_response_status();
}

std::uint32_t rig::read(std::uint32_t offset) const
{
    std::uint32_t value = 0;
    CHECK_EQUAL(const_cast<rig *>(this)->access_register(tlm::TLM_READ_COMMAND, offset, &value,
                                                         sizeof value),
                tlm::TLM_OK_RESPONSE);
    return value;
}

std::uint64_t rig::cycles() const
{
    return hd_driver_read64(&driver, HD_REG_CYCLES);
}

void rig::access_memory(tlm::tlm_command command, std::uint64_t address, const void *data,
                        std::size_t size)
{
    tlm::tlm_generic_payload payload;
    sc_time delay = sc_core::SC_ZERO_TIME;
    fill(payload, command, address, data, size);
    gpu.memory->b_transport(payload, delay);
    CHECK(payload.is_response_ok());
}

void rig::start(const std::string &file, std::uint64_t reserved)
{
    std::ostringstream ptx;
    ptx << std::ifstream(HD_SOURCE_DIR "/tests/platforms/tlm/" + file).rdbuf();
    const hd_driver_platform platform = driver.platform;
    CHECK_EQUAL(
        hd_driver_start(&driver, &platform, base, window_size - reserved_size + reserved, reserved),
        HD_FAULT_NONE);
    hd_driver_load(&driver, 0, ptx.str().c_str(), static_cast<std::uint32_t>(ptx.str().size()));
    finish();
}

void rig::finish(hd_device_fault expected)
{
    CHECK_EQUAL(hd_driver_finish(&driver), expected);
}

std::string rig::fault_text() const
{
    std::array<char, 1024> text{};
    hd_driver_read_text(&driver, HD_REG_FAULT_TEXT, text.data(), text.size());
    return text.data();
}

void rig::launch(const char *kernel, hd_dim grid, hd_dim block,
                 const std::vector<std::uint64_t> &arguments)
{
    hd_driver_launch(&driver, 0, kernel, grid, block, 0, arguments.data(),
                     arguments.size() * sizeof arguments[0]);
}

std::uint64_t rig::compute()
{
    constexpr std::uint32_t blocks = 16, threads = 128, count = blocks * threads;
    constexpr std::uint8_t untouched = 0xEE, filled = 0x5A;
    constexpr std::size_t fill_at = 13, fill_size = 300, copy_at = 401, copy_size = 999;
    std::vector<std::uint32_t> in(count), out(count);
    std::vector<std::uint8_t> bytes(3 * count, untouched), other(2048, untouched);
    for (std::uint32_t i = 0; i < count; i++)
        in[i] = i * 2654435761U + driver.tail;
    const std::vector<std::uint64_t> at = {put(in), put(out), put(bytes),
                                           put(std::vector<std::uint32_t>{5})};
    const std::uint64_t other_at = put(other), before = cycles();

    launch("mix", {blocks, 1, 1}, {threads, 1, 1}, at);
    hd_driver_fill(&driver, other_at + fill_at, filled, fill_size);
    hd_driver_copy(&driver, other_at + copy_at, at[2] + 1, copy_size);
    finish();

    for (std::uint32_t i = 0; i < count; i++) {
        out[i] = 3 * in[i] + 7;
        bytes[3 * i] = static_cast<std::uint8_t>(out[i]);
    }
    std::fill_n(&other[fill_at], fill_size, filled);
    std::copy_n(&bytes[1], copy_size, &other[copy_at]);
    CHECK(get<std::uint32_t>(at[1], count) == out);
    CHECK(get<std::uint8_t>(at[2], bytes.size()) == bytes);
    CHECK(get<std::uint8_t>(other_at, other.size()) == other);
    CHECK_EQUAL(get<std::uint32_t>(at[3], 1)[0], std::accumulate(in.begin(), in.end(), 5U));
    return cycles() - before;
}

void start_and_compute(rig &r)
{
    r.start();
    r.compute();
}

static bool passed(pid_t child, const char *name)
{
    int status = 1;
    waitpid(child, &status, 0);
    std::cout << (status ? "FAILED " : "ok     ") << name << std::endl;
    return status == 0;
}

// Runs the cases of a group, or those of them whose names contain the second argument.
int sc_main(int argc, char *argv[])
{
    constexpr int skipped = 77;
    const std::string group = argc > 1 ? argv[1] : "", part = argc > 2 ? argv[2] : "";
    const std::vector<test_case> cases = group == "memory"   ? memory_cases()
                                         : group == "device" ? device_cases()
                                                             : accellera_cases();
    bool all = true;
    for (const test_case &test : cases) {
        if (std::string(test.name).find(part) == std::string::npos)
            continue;
        const pid_t child = fork();
        if (child == 0) {
            sc_core::sc_report_handler::set_handler(collect_warning);
            test.run();
            return 0; // not exit: after SystemC's threads, the leak check cannot see this stack
        }
        all &= passed(child, test.name);
    }
    return cases.empty() ? skipped : !all;
}
