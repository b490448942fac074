/* Where the manual is silent or differs: results recorded on an H200 by the programs in
 * tests/silicon. */
#include "tests/isa/arithmetic/rig.h"

static void division_by_zero_gives_all_ones(void **state)
{
    (void)state;
    assert_gives(0xffff, "div.u16", 3, 0);
    assert_gives(0xffffffff, "div.s32", 0xfffffff9, 0);
    assert_gives(0xffffffff, "div.u32", 3, 0);
    assert_gives(0xffffffffffffffff, "div.s64", 3, 0);
    assert_gives(0xffff, "rem.u16", 3, 0);
    assert_gives(0xffffffff, "rem.s32", 0xfffffff9, 0);
    assert_gives(0xffffffff, "rem.u32", 3, 0);
    assert_gives(0xffffffffffffffff, "rem.s64", 3, 0);
}

static void wide_fields_heed_all_of_a_position_and_length(void **state)
{
    (void)state;
    assert_gives(1, "bfe.u32", 0xfffffff9, 0, 0x101);
    assert_gives(0xffff, "bfe.u32", 0xffff, 0x100, 0x3f);
    assert_gives(0xfffffffffffffff9, "bfe.u64", 0xfffffffffffffff9, 0, 0x101);
    assert_gives(0, "bfe.s64", 0x100000000, 0x100, 0xff);
    assert_gives(0x100000000, "bfi.b64", 0x80000000, 0xaaaaaaaaaaaaaaaa, 1, 0x101);
}

static void f32_has_one_nan(void **state)
{
    (void)state;
    assert_gives(0x7fffffff, "add.f32", 0xffa00001, 0x3f800000);
    assert_gives(0x7fffffff, "mul.f32", 0, 0x7f800000);
    assert_gives(0x7fffffff, "neg.f32", 0x7fc00001);
    assert_gives(0x7fffffff, "abs.f32", 0xffa00001);
    assert_gives(0x7fffffff, "min.f32", 0x7fc00001, 0xffa00001);
    assert_gives(0x7fffffff, "sqrt.rn.f32", 0xbf800000);
}

static void f64_passes_on_a_chosen_nan(void **state)
{
    (void)state;
    assert_gives(0xfffc000000000001, "add.f64", 0x7ff8000000000001, 0xfff4000000000001);
    assert_gives(0xfffc000000000001, "sub.rn.f64", 0x7ff8000000000001, 0xfff4000000000001);
    assert_gives(0xfffc000000000001, "mul.f64", 0x7ff8000000000001, 0xfff4000000000001);
    assert_gives(0x7ff8000000000001, "div.rn.f64", 0x7ff8000000000001, 0xfff4000000000001);
    assert_gives(0xfffc000000000001, "min.f64", 0x7ff8000000000001, 0xfff4000000000001);
    assert_gives(0xfff8000000000000, "add.f64", 0x7ff0000000000000, 0xfff0000000000000);
    assert_gives(0xfffc000000000001, "fma.rn.f64", 0x7ff8000000000001, 0x3ff0000000000001,
                 0xfff4000000000001);
    assert_gives(0xfffc000000000001, "neg.f64", 0xfff4000000000001);
    assert_gives(0xfffc000000000001, "abs.f64", 0xfff4000000000001);
    assert_gives(0xfffc000000000001, "sqrt.rn.f64", 0xfff4000000000001);
    assert_gives(0xfffc000000000001, "rcp.rn.f64", 0xfff4000000000001);
}

static void conversions_differ_over_nans(void **state)
{
    (void)state;
    assert_gives(0xffa00001, "cvt.f32.f32", 0xffa00001);
    assert_gives(0x7fffffff, "cvt.ftz.f32.f32", 0xffa00001);
    assert_gives(0xfffc000020000000, "cvt.f64.f32", 0xffa00001);
    assert_gives(0x7fffffffe0000000, "cvt.ftz.f64.f32", 0xffa00001);
    assert_gives(0xffe00000, "cvt.rn.f32.f64", 0xfff4000000000001);
    assert_gives(0xffe00000, "cvt.rz.f32.f64", 0xfff4000000000001);
    assert_gives(0xff00, "cvt.rn.f16.f64", 0xfff4000000000001);
    assert_gives(0xfffc000000000001, "cvt.rni.f64.f64", 0xfff4000000000001);
    assert_gives(0x7fff, "cvt.rn.f16.f32", 0xffa00001);
    assert_gives(0x7fff, "cvt.rz.bf16.f32", 0xffa00001);
    assert_gives(0x7fffffff, "cvt.f32.f16", 0xfd01);
    assert_gives(0xfffc040000000000, "cvt.f64.f16", 0xfd01);
    assert_gives(0xffa10000, "cvt.f32.bf16", 0xffa1);
    assert_gives(0x7fffe000, "cvt.rn.tf32.f32", 0xffa00001);
    assert_gives(0xffa00000, "cvt.rna.tf32.f32", 0xffa00001);
    assert_gives(0x7fbfe000, "cvt.rna.satfinite.tf32.f32", 0x7fc00001);
    assert_gives(0x8000, "cvt.rzi.u16.f64", 0x7ff8000000000001);
}

static void ftz_judges_a_result_before_it_is_made_subnormal(void **state)
{
    (void)state;
    assert_gives(0x800000, "mul.f32", 0x800000, 0x3f7fffff);
    assert_gives(0, "mul.ftz.f32", 0x800000, 0x3f7fffff);
    assert_gives(0, "mul.rp.ftz.f32", 0x800000, 0x3f7fffff);
}

static void ftz_is_ignored_on_the_way_to_f16(void **state)
{
    (void)state;
    assert_gives(1, "cvt.rp.ftz.f16.f32", 1);
}

static void saturation_drops_the_sign_of_zero(void **state)
{
    (void)state;
    assert_gives(0, "cvt.sat.f32.f32", 0x80000000);
    assert_gives(0, "cvt.rn.relu.f16.f32", 0x80000000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(division_by_zero_gives_all_ones),
        cmocka_unit_test(wide_fields_heed_all_of_a_position_and_length),
        cmocka_unit_test(f32_has_one_nan),
        cmocka_unit_test(f64_passes_on_a_chosen_nan),
        cmocka_unit_test(conversions_differ_over_nans),
        cmocka_unit_test(ftz_judges_a_result_before_it_is_made_subnormal),
        cmocka_unit_test(ftz_is_ignored_on_the_way_to_f16),
        cmocka_unit_test(saturation_drops_the_sign_of_zero),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
