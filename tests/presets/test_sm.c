/* The SM of each preset against silicon. docs/presets.md names the sources. */
#include "tests/presets/figures.h"

static const figure figures[] = {
    {"FP32 latency, cycles",
     {{4, "Jia"}, {4, "Abdelkhalik"}, {4.03, "H200"}},
     .probe = {.before = "mov.b32 %f0, %t;",
               .repeated = "fma.rn.f32 %f0, %f0, %f0, %f0;",
               .after = "st.global.f32 [%p], %f0;"}},
};

static void sms_are_within_a_tenth_of_silicon(void **state)
{
    (void)state;
    assert_figures(figures, HD_COUNT(figures), "gpu.clusters=1 dram.channels=1 l2.size=1MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sms_are_within_a_tenth_of_silicon)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
