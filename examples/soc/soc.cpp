// A CPU, a GPU and a DMA engine share a bus and a memory. The CPU has the GPU run a kernel twice,
// to show what the DMA engine's traffic costs it. `soc NAME` also writes NAME.vcd.
#define SC_INCLUDE_DYNAMIC_PROCESSES
#include "bus.hpp"
#include "dma.hpp"
#include "firmware.h"

#include <heddle/tlm.hpp>

#include <cinttypes>
#include <cstdio>

using sc_core::sc_time;

constexpr std::uint64_t mebibyte = 1 << 20;
constexpr std::uint64_t gpu_base = 16 * mebibyte, gpu_size = 16 * mebibyte;

// Stands for an instruction-set simulator: it runs the firmware natively, and turns the driver's
// four calls into transactions.
class cpu : public sc_core::sc_module
{
public:
    tlm_utils::simple_initiator_socket<cpu, width> socket{"socket"};
    sc_core::sc_in<bool> irq{"irq"};
    sc_core::sc_out<bool> dma_on{"dma_on"};
    measurement alone{}, contended{};

    explicit cpu(const sc_core::sc_module_name &name) : sc_module(name)
    {
        sc_core::sc_spawn([this] {
            const hd_driver_platform platform = {this, read_register, write_register, write_memory,
                                                 sleep};
            alone = run_saxpy(&platform, read_memory, gpu_base, gpu_size);
            dma_on.write(true);
            contended = run_saxpy(&platform, read_memory, gpu_base, gpu_size);
            sc_core::sc_pause(); // the DMA engine, or someone's clock, would go on for ever
        });
    }

private:
    static void access(void *self, tlm::tlm_command command, std::uint64_t address,
                       const void *data, std::size_t size)
    {
        tlm::tlm_generic_payload payload;
        payload.set_command(command);
        payload.set_address(address);
        payload.set_data_ptr(static_cast<unsigned char *>(const_cast<void *>(data)));
        payload.set_data_length(static_cast<unsigned>(size));
        payload.set_streaming_width(payload.get_data_length());
        sc_time delay = sc_core::SC_ZERO_TIME;
        static_cast<cpu *>(self)->socket->b_transport(payload, delay);
        sc_core::wait(delay);
        if (payload.is_response_error())
            SC_REPORT_ERROR("cpu", payload.get_response_string().c_str());
    }

    static std::uint32_t read_register(void *self, std::uint32_t offset)
    {
        std::uint32_t value = 0;
        access(self, tlm::TLM_READ_COMMAND, gpu_registers + offset, &value, sizeof value);
        return value;
    }

    static void write_register(void *self, std::uint32_t offset, std::uint32_t value)
    {
        access(self, tlm::TLM_WRITE_COMMAND, gpu_registers + offset, &value, sizeof value);
    }

    static void read_memory(void *self, std::uint64_t address, void *data, std::size_t size)
    {
        access(self, tlm::TLM_READ_COMMAND, address, data, size);
    }

    static void write_memory(void *self, std::uint64_t address, const void *data, std::size_t size)
    {
        access(self, tlm::TLM_WRITE_COMMAND, address, data, size);
    }

    static void sleep(void *self, bool for_interrupt)
    {
        const sc_core::sc_in<bool> &irq = static_cast<cpu *>(self)->irq;
        if (for_interrupt && !irq.read())
            sc_core::wait(irq.posedge_event());
        else
            sc_core::wait(100, sc_core::SC_NS);
    }
};

static void print(const char *what, const measurement &m)
{
    std::printf("%-16s %7" PRIu64 " cycles, %4" PRIu64 " for each request to memory\n", what,
                m.cycles, m.requests ? m.request_cycles / m.requests : 0);
}

int sc_main(int argc, char *argv[])
{
    const sc_time period(1, sc_core::SC_NS);
    cpu cpu("cpu");
    dma dma("dma", 0, gpu_base);
    bus bus("bus", period);
    heddle::gpu<width> gpu("gpu", heddle::config("tiny").period(period).set("gpu.clusters", 4));
    heddle::dram<width> memory(
        "memory", heddle::config("v100").set("dram.size", "64MiB").set("dram.channels", 4));
    sc_core::sc_signal<bool> irq("irq"), dma_on("dma_on");

    cpu.socket.bind(bus.masters);
    dma.socket.bind(bus.masters);
    gpu.memory.bind(bus.masters);
    bus.memory.bind(memory.socket);
    bus.registers.bind(gpu.regs);
    gpu.irq.bind(irq);
    cpu.irq.bind(irq);
    cpu.dma_on.bind(dma_on);
    dma.on.bind(dma_on);

    sc_core::sc_trace_file *waves = argc > 1 ? sc_core::sc_create_vcd_trace_file(argv[1]) : nullptr;
    sc_core::sc_trace(waves, irq, "irq");
    sc_core::sc_trace(waves, dma_on, "dma_on");
    gpu.trace(waves, "slot0,bus0.outstanding,slice0.l2.mshrs");

    sc_core::sc_start();
    if (waves)
        sc_core::sc_close_vcd_trace_file(waves);

    print("alone", cpu.alone);
    print("beside the DMA", cpu.contended);
    const bool passed = cpu.alone.right && cpu.contended.right;
    if (passed)
        std::printf("contention makes the kernel take %.2f times as long\n",
                    static_cast<double>(cpu.contended.cycles) /
                        static_cast<double>(cpu.alone.cycles));
    std::puts(passed ? "PASS" : "FAIL");
    return passed ? 0 : 1;
}
