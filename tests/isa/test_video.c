/* The video instructions, worked out from the manual. tests/platforms/cuda/test_silicon.py holds
 * many more operands against an H200. */
#include "tests/isa/snippet.h"

#include <stdio.h>

static const snippet_result *try_video(const char *instruction, uint32_t a, uint32_t b, uint32_t c)
{
    char body[256];
    snprintf(body, sizeof body, "mov.b32 %%r2, %u; mov.b32 %%r3, %u; mov.b32 %%r4, %u; %s;", a, b,
             c, instruction);
    return TRY(.body = body, .threads = 1);
}

static void assert_gives(uint32_t expected, const char *instruction, uint32_t a, uint32_t b,
                         uint32_t c)
{
    const snippet_result *result = try_video(instruction, a, b, c);
    assert_ok(!result->error.status, result->error);
    if (result->words[0] != expected)
        fail_msg("%s gave 0x%x, not 0x%x", instruction, result->words[0], expected);
}

static void scalar_forms_select_saturate_and_merge(void **state)
{
    (void)state;
    assert_gives(UINT32_MAX, "vadd.u32.u32.u32.sat %r1, %r2, %r3", 0x80000000, 0x80000000, 0);
    assert_gives(100U - 2 - 0xfffe, "vsub.s32.s32.u32.add %r1, %r2.b1, %r3.h1, %r4", 0xfe00,
                 0xfffe0000, 100);
    assert_gives(0x1111007f, "vabsdiff.s32.u32.u32.sat %r1.b0, %r2, %r3, %r4", 3, 1000, 0x11110011);
    assert_gives(7, "vmax.s32.s32.s32.min %r1, %r2, 9, %r4", 3, 0, 7);
    assert_gives(UINT32_MAX, "vshr.s32.s32.u32.clamp %r1, %r2, %r3", 0x80000000, 40, 0);
    assert_gives(0x500, "vshl.u32.u32.u32.wrap %r1, %r2, %r3", 5, 40, 0);
    assert_gives(11, "vset.s32.u32.lt.add %r1, %r2, %r3, %r4", UINT32_MAX, UINT32_MAX, 10);
}

static void vmad_negates_and_scales(void **state)
{
    (void)state;
    assert_gives(100 - 42, "vmad.s32.s32.s32 %r1, -%r2, %r3.b1, %r4", 6, 0x700, 100);
    assert_gives(42 - 2, "vmad.s32.s32.s32 %r1, -%r2, -%r3, -%r4", 6, 7, 2);
    assert_gives(2, "vmad.u32.u32.u32.po.shr7 %r1, %r2, %r3, %r4", 15, 17, 0);
    assert_gives(INT32_MAX, "vmad.s32.s32.s32.sat %r1, %r2, %r3, %r4", 1 << 20, 1 << 20, 0);
}

static void packed_forms_work_on_each_part(void **state)
{
    (void)state;
    assert_gives(0xff0a0604, "vadd4.u32.u32.u32.sat %r1, %r2, %r3, %r4", 0xf0030201, 0x20070403, 0);
    assert_gives(0xfffe0002, "vavrg2.s32.s32.s32 %r1, %r2, %r3, %r4", 0xffff0001, 0xfffe0002, 0);
    assert_gives(0x0011fe11, "vsub4.s32.u32.u32 %r1.b31, %r2.b4000, %r3.b4321, %r4", 0x04030201, 9,
                 0x11111111);
    assert_gives(100 + 3, "vset4.u32.u32.ne.add %r1, %r2, %r3, %r4", 0x01020304, 0x01000000, 100);
}

static void wrong_selectors_are_refused(void **state)
{
    (void)state;
    static const char *const wrong[] = {
        "vadd.u32.u32.u32 %r1, %r2.b4, %r3",           "vadd.u32.u32.u32 %r1, -%r2, %r3",
        "vadd2.u32.u32.u32 %r1, %r2.b10, %r3, %r4",    "vadd4.u32.u32.u32 %r1.b01, %r2, %r3, %r4",
        "vadd4.u32.u32.u32 %r1, %r2.b32100, %r3, %r4", "vmad.u32.u32.u32 %r1, %r2, %r3, %r4.h0"};
    for (size_t i = 0; i < HD_COUNT(wrong); i++)
        assert_fails(try_video(wrong[i], 0, 0, 0), HD_ERROR_INPUT, "selector or sign");
    assert_fails(try_video("vadd.u32.u32.u32.add %r1, %r2, %r3", 0, 0, 0), HD_ERROR_INPUT,
                 "takes 4");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalar_forms_select_saturate_and_merge),
        cmocka_unit_test(vmad_negates_and_scales),
        cmocka_unit_test(packed_forms_work_on_each_part),
        cmocka_unit_test(wrong_selectors_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
