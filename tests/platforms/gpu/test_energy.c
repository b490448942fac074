/* Energy and area, against sums worked out by hand and against the real chips. */
#include "platforms/gpu/area.h"
#include "tests/platforms/gpu/rig.h"

#include <math.h>
#include <stdio.h>

static void assert_near(double value, double wanted, double share)
{
    if (fabs(value - wanted) > share * wanted)
        fail_msg("%g is not %g", value, wanted);
}

static double area_of(const char *preset, const char *settings)
{
    hd_error error;
    hd_config *config = hd_config_new(preset, &error);
    rig_configure(config, settings);
    double area = hd_area_of(config);
    hd_config_free(config);
    return area;
}

/* The products leave some SMs, channels and slices of these dies unused. */
static void whole_dies_have_their_published_areas(void **state)
{
    (void)state;
    assert_near(area_of("v100", "gpu.clusters=84"), 815, 0.005);
    assert_near(area_of("a100", "gpu.clusters=128 dram.channels=48 l2.size=48MiB"), 826, 0.005);
    assert_near(area_of("h100", "gpu.clusters=144 dram.channels=48 l2.size=60MiB"), 814, 0.005);
}

static void area_follows_the_structures(void **state)
{
    (void)state;
    double usual = area_of("a100", "");
    assert_near(area_of("a100", "l2.size=48MiB") - usual, 8 * 1024 * 854e-6, 1e-4);
    assert_near(area_of("a100", "dram.channels=42") - usual, 2 * 16 * 0.15, 1e-4);
    assert_near(area_of("a100", "sm.fp32_interval=1") - usual, 108 * 64 * 1370e-6, 1e-4);
    assert_near(area_of("a100", "sm.shared_memory=128KiB"), usual, 1e-9); /* it is inside L1 */
    assert_near(area_of("a100", "sm.shared_memory=256KiB") - usual, 108 * 64 * 854e-6, 1e-4);
}

enum { CHAIN = 200 };

/* Of two warps, each with a chain of `count` such instructions. */
static uint64_t sm_energy(const char *settings, const char *instruction, int count)
{
    char body[CHAIN * 40 + 100] = "";
    for (int i = 0; i < count; i++)
        snprintf(body + strlen(body), sizeof body - strlen(body), "%s", instruction);
    snprintf(body + strlen(body), sizeof body - strlen(body),
             "st.global.f32 [%%p], %%f0; st.global.f64 [%%p + 8], %%g0;");
    rig *r = rig_new("tiny", settings, 0);
    rig_launch(r, 0, rig_kernel(r, body), 1, 64, rig_allocate(r, 16));
    rig_wait(r);
    uint64_t energy = rig_counter(r, "energy.sm");
    rig_free(r);
    return energy;
}

static double picojoules_of(const char *settings, const char *instruction)
{
    return (double)(sm_energy(settings, instruction, CHAIN) -
                    sm_energy(settings, instruction, CHAIN / 2)) /
           CHAIN;
}

#define FMA32 "fma.rn.f32 %f0, %f0, %f0, %f0;"
#define NOMINAL "energy.nominal_clock=1GHz "

static void an_instruction_costs_its_issue_operands_and_lanes(void **state)
{
    (void)state;
    double fma = 30 + 32 * (3 * 3.75 + 1.69);
    assert_near(picojoules_of(NOMINAL, FMA32), fma, 1e-4);
    /* Antepara et al. measured 28.5 pJ for each of its 64 operations. */
    assert_near(picojoules_of(NOMINAL, "fma.rn.f64 %g0, %g0, %g0, %g0;"), 64 * 28.5, 1e-3);
    assert_near(picojoules_of(NOMINAL "energy.process=50", FMA32), fma / 2, 1e-4);
    assert_near(picojoules_of(NOMINAL "sm.registers=131072", FMA32),
                30 + 32 * (3 * 3.75 * pow(2, 0.13) + 1.69), 1e-4);
}

static void energy_goes_with_the_square_of_a_voltage_that_follows_the_clock(void **state)
{
    (void)state;
    double usual = picojoules_of(NOMINAL, FMA32);
    assert_near(picojoules_of(NOMINAL "energy.voltage=110", FMA32), usual * 1.21, 1e-4);
    assert_near(picojoules_of(NOMINAL "clock.core=1.2GHz", FMA32), usual * 1.15 * 1.15, 1e-4);
    assert_near(picojoules_of(NOMINAL "clock.core=100MHz", FMA32), usual * 0.8 * 0.8, 1e-4);
    assert_near(picojoules_of(NOMINAL "clock.core=2GHz energy.voltage=100", FMA32), usual, 1e-4);
}

static void a_copy_pays_for_l2_and_dram_and_the_time_that_it_takes(void **state)
{
    (void)state;
    enum { BYTES = 1 << 16, SECTORS = BYTES / 32 };
    static uint8_t data[BYTES];
    rig *r = rig_new("tiny", NOMINAL, 0);
    hd_address from = rig_allocate(r, BYTES);
    assert_ok(hd_stream_copy_out(r->gpu, 0, data, from, BYTES, &r->error), r->error);
    rig_wait(r);
    double area = hd_area_of(hd_gpu_config(r->gpu));
    assert_near((double)rig_counter(r, "energy.l2"),
                SECTORS * 1206 * pow(128.0 / (40 * 1024), 0.13) * sqrt(area / 826), 1e-4);
    assert_near((double)rig_counter(r, "energy.dram"),
                SECTORS * 3046.0 + 2 * 909.0 * (double)rig_counter(r, "dram.row_misses"), 1e-6);
    /* A watt is 1,000 pJ in each cycle of 1 GHz. */
    assert_near((double)rig_counter(r, "energy.idle"),
                (0.030 * area + 2) * 1000 * (double)hd_gpu_cycles(r->gpu), 1e-4);
    assert_int_equal(rig_counter(r, "energy.sm") + rig_counter(r, "energy.l1"), 0);
    rig_free(r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_dies_have_their_published_areas),
        cmocka_unit_test(area_follows_the_structures),
        cmocka_unit_test(an_instruction_costs_its_issue_operands_and_lanes),
        cmocka_unit_test(energy_goes_with_the_square_of_a_voltage_that_follows_the_clock),
        cmocka_unit_test(a_copy_pays_for_l2_and_dram_and_the_time_that_it_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
