#include "firmware.h"

static const char ptx[] = ".version 7.0\n"
                          ".target sm_70\n"
                          ".address_size 64\n"
                          ".visible .entry saxpy(.param .u64 x, .param .u64 y, .param .f32 a) {\n"
                          "    .reg .u32 %block, %size, %i;\n"
                          "    .reg .u64 %x, %y;\n"
                          "    .reg .f32 %a, %xi, %yi;\n"
                          "    ld.param.u64 %x, [x];\n"
                          "    ld.param.u64 %y, [y];\n"
                          "    ld.param.f32 %a, [a];\n"
                          "    mov.u32 %block, %ctaid.x;\n"
                          "    mov.u32 %size, %ntid.x;\n"
                          "    mov.u32 %i, %tid.x;\n"
                          "    mad.lo.u32 %i, %block, %size, %i;\n"
                          "    mad.wide.u32 %x, %i, 4, %x;\n"
                          "    mad.wide.u32 %y, %i, 4, %y;\n"
                          "    ld.global.f32 %xi, [%x];\n"
                          "    ld.global.f32 %yi, [%y];\n"
                          "    fma.rn.f32 %yi, %a, %xi, %yi;\n"
                          "    st.global.f32 [%y], %yi;\n"
                          "}\n";

enum { BLOCKS = 256, THREADS = 256, RESERVED = 1 << 20 };

typedef float row[THREADS];

static void write_inputs(const hd_driver *gpu, uint64_t x, uint64_t y)
{
    for (uint32_t block = 0; block < BLOCKS; block++) {
        row values;
        for (uint32_t i = 0; i < THREADS; i++)
            values[i] = (float)(block * THREADS + i);
        hd_driver_put(gpu, x + block * sizeof values, values, sizeof values);
        hd_driver_put(gpu, y + block * sizeof values, values, sizeof values);
    }
}

static bool is_right(const hd_driver *gpu, memory_reader *read_memory, uint64_t y)
{
    for (uint32_t block = 0; block < BLOCKS; block++) {
        row values;
        read_memory(gpu->platform.context, hd_driver_bus_address(gpu, y + block * sizeof values),
                    values, sizeof values);
        for (uint32_t i = 0; i < THREADS; i++)
            if (values[i] != (float)(3 * (block * THREADS + i)))
                return false;
    }
    return true;
}

measurement run_saxpy(const hd_driver_platform *platform, memory_reader *read_memory, uint64_t base,
                      uint64_t size)
{
    measurement result = {0};
    hd_driver gpu;
    if (hd_driver_start(&gpu, platform, base, size, RESERVED) != HD_FAULT_NONE)
        return result;
    struct {
        uint64_t x, y;
        float a, padding;
    } arguments = {.a = 2};
    arguments.x = hd_driver_allocate(&gpu, BLOCKS * sizeof(row));
    arguments.y = hd_driver_allocate(&gpu, BLOCKS * sizeof(row));
    write_inputs(&gpu, arguments.x, arguments.y);
    hd_driver_load(&gpu, 0, ptx, sizeof ptx);
    if (hd_driver_finish(&gpu) != HD_FAULT_NONE)
        return result;

    uint64_t before = hd_driver_read64(&gpu, HD_REG_CYCLES);
    hd_driver_launch(&gpu, 0, "saxpy", (hd_dim){BLOCKS, 1, 1}, (hd_dim){THREADS, 1, 1}, 0,
                     &arguments, sizeof arguments);
    result.right = hd_driver_finish(&gpu) == HD_FAULT_NONE &&
                   hd_driver_counter(&gpu, "bus.requests", &result.requests) &&
                   hd_driver_counter(&gpu, "bus.wait", &result.request_cycles) &&
                   is_right(&gpu, read_memory, arguments.y);
    result.cycles = hd_driver_read64(&gpu, HD_REG_CYCLES) - before;
    return result;
}
