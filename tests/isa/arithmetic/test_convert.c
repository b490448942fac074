/* cvt, against exact values. */
#include "tests/isa/arithmetic/rig.h"

#include <math.h>

#define INTEGERS "u8|u16|u32|u64|s8|s16|s32|s64"
#define ROUNDING "rn|rz|rm|rp"
#define TO_WHOLE "rni|rzi|rmi|rpi"

static double whole(char mode, double x)
{
    if (isinf(x))
        return x;
    double rest = mode == 'n' ? remainder(x, 1) : fmod(x, 1);
    double step = mode == 'p' && rest > 0 ? 1 : mode == 'm' && rest < 0 ? -1 : 0;
    return copysign(x - rest + step, x);
}

static double float_source(const form *f, uint64_t bits)
{
    hd_type type = source_type(f, 0);
    double x = value_of(layout_of(type), bits, has(f, "ftz") && type == HD_F32 && !has(f, "f16"));
    bool to_whole = has(f, "rni") || has(f, "rzi") || has(f, "rmi") || has(f, "rpi");
    return to_whole ? whole(rounding_mode(f), x) : x;
}

static bool is_integer(const form *f, const lane_values *v)
{
    hd_type to = f->results[0].type, from = source_type(f, 0);
    unsigned bits = hd_types[to].bits;
    wide expected = integer_value(from, v->sources[0]);
    if (hd_types[from].kind == 'f') {
        double x = float_source(f, v->sources[0]);
        expected = !isnan(x) ? clamp_to(to, (wide)fmax(fmin(x, 0x1p100), -0x1p100))
                             : (wide)(from == HD_F64 || bits == 64) << (bits - 1);
    } else if (has(f, "sat")) {
        expected = clamp_to(to, expected);
    }
    uint64_t extended = (uint64_t)integer_value(to, (uint64_t)expected);
    return v->results[0] == (bits == 64 ? extended : (uint32_t)extended);
}

static void integers_are_extended_cut_or_clamped(void **state)
{
    (void)state;
    check("cvt." INTEGERS "." INTEGERS, is_integer);
    check("cvt.sat.u8|u16|u32|u64.s8|s16|s32|s64", is_integer);
    check("cvt.sat.u8|s8.u16|s16|u32|s32|u64|s64", is_integer);
    check("cvt.sat.u16|s16.u32|s32|u64|s64", is_integer);
    check("cvt.sat.u32|s32.u64|s64", is_integer);
    assert_gives(0x7f, "cvt.sat.s8.u8", 0x80);
    assert_gives(0x7fff, "cvt.sat.s16.u16", 0x8000);
    assert_gives(INT32_MAX, "cvt.sat.s32.u32", UINT32_MAX);
    assert_gives(INT64_MAX, "cvt.sat.s64.u64", UINT64_MAX);
    assert_gives(0xffffff80, "cvt.s8.u32", 0x180);
    assert_gives(0xffff, "cvt.u16.s8", 0xff);
    assert_gives(0, "cvt.sat.u16.s8", 0xff);
}

static void floats_round_and_clamp_to_integers(void **state)
{
    (void)state;
    check("cvt." TO_WHOLE "." INTEGERS ".f16|bf16|f32|f64", is_integer);
    check("cvt." TO_WHOLE ".ftz.sat?.u32|s32|s64.f32", is_integer);
    assert_gives(2, "cvt.rni.s32.f32", 0x40200000);
    assert_gives(1, "cvt.rpi.s32.f32", 1);
    assert_gives(0, "cvt.rpi.ftz.s32.f32", 1);
    assert_gives(INT32_MAX, "cvt.rzi.s32.f32", 0x4f000000);
}

static uint64_t converted(const form *f, layout l, uint64_t bits)
{
    hd_type from = source_type(f, 0);
    bool flush = has(f, "ftz") && width_of(l) == 32;
    if (hd_types[from].kind == 'f')
        return clamp_float(f, l, round_double(l, float_source(f, bits), rounding_mode(f), flush));
    exact x = exact_value((quad)integer_value(from, bits));
    return x.high == 0 ? 0 : clamp_float(f, l, round_exact(l, x, rounding_mode(f), flush));
}

/* Which NaN comes out is left to test_hardware.c. */
static bool agree(layout l, uint64_t got, uint64_t expected)
{
    return got == expected || (is_nan_in(l, got) && is_nan_in(l, expected));
}

static bool is_float(const form *f, const lane_values *v)
{
    layout l = layout_of(f->results[0].type);
    if (has(f, "rna") && is_nan_in(l, v->sources[0]))
        return true;
    if (has(f, "tf32")) {
        l.fraction = 10;
        return agree(layout_of(HD_F32), v->results[0], converted(f, l, v->sources[0]) << 13);
    }
    if (f->source_count == 2)
        return v->results[0] ==
               (converted(f, l, v->sources[0]) << 16 | converted(f, l, v->sources[1]));
    return agree(l, v->results[0], converted(f, l, v->sources[0]));
}

static void integers_round_to_floats(void **state)
{
    (void)state;
    check("cvt." ROUNDING ".f16|bf16|f32|f64." INTEGERS, is_float);
    check("cvt.rn.ftz?.sat.f32.s32|u64", is_float);
    /* 2^60 + 2^36 + 1 is just above a tie, which a detour through f64 would miss. */
    assert_gives(0x5d800001, "cvt.rn.f32.u64", 0x1000001000000001);
    assert_gives(0x7bff, "cvt.rz.f16.u32", 100000);
}

static void floats_change_format(void **state)
{
    (void)state;
    check("cvt." ROUNDING ".ftz?.sat?.f32.f64", is_float);
    check("cvt." ROUNDING ".ftz?.sat?.f16.f32", is_float);
    check("cvt." ROUNDING ".ftz?.bf16.f32", is_float);
    check("cvt." ROUNDING ".f16|bf16.f64", is_float);
    check("cvt." ROUNDING ".f16.bf16", is_float);
    check("cvt." ROUNDING ".bf16.f16", is_float);
    check("cvt.ftz?.sat?.f32|f64.f32", is_float);
    check("cvt.ftz?.f32.f16|bf16", is_float);
    check("cvt.sat?.f64.f16|f64", is_float);
    check("cvt.f64.bf16", is_float);
    assert_gives(0x7bff, "cvt.rn.f16.f32", 0x477fefff);
    assert_gives(0x7c00, "cvt.rn.f16.f32", 0x477ff000);
}

static void floats_round_to_whole_floats(void **state)
{
    (void)state;
    check("cvt." TO_WHOLE ".ftz?.sat?.f32.f32", is_float);
    check("cvt." TO_WHOLE ".sat?.f64.f64", is_float);
    check("cvt." TO_WHOLE ".f16.f16", is_float);
    check("cvt." TO_WHOLE ".bf16.bf16", is_float);
    assert_gives(0x80000000, "cvt.rpi.f32.f32", 0xbf000000);
}

static void tensor_formats_clamp_and_pack(void **state)
{
    (void)state;
    check("cvt.rn|rz.relu?.satfinite?.f16|bf16|f16x2|bf16x2|tf32.f32", is_float);
    check("cvt.rna.satfinite?.tf32.f32", is_float);
    assert_gives(0x3c00c000, "cvt.rn.f16x2.f32", 0x3f800000, 0xc0000000);
    assert_gives(0x3f802000, "cvt.rna.tf32.f32", 0x3f801000);
}

/* e4m3 is read as if it had a fifth exponent bit, since its top exponent holds numbers. */
static double byte_value(const form *f, uint64_t byte)
{
    if (has(f, "e5m2x2"))
        return value_of((layout){5, 2}, byte, false);
    double magnitude =
        (byte & 127) == 127 ? NAN : 256 * value_of((layout){5, 3}, byte & 127, false);
    return byte & 128 ? -magnitude : magnitude;
}

static uint64_t nearest_byte(const form *f, double x)
{
    if (isnan(x) || (has(f, "relu") && x <= 0))
        return isnan(x) ? 0x7f : 0;
    uint64_t byte = 0;
    while (isfinite(byte_value(f, byte + 1))) {
        double middle = (byte_value(f, byte) + byte_value(f, byte + 1)) / 2;
        if (fabs(x) < middle || (fabs(x) == middle && byte % 2 == 0))
            break;
        byte++;
    }
    return signbit(x) ? byte | 128 : byte;
}

static bool is_bytes(const form *f, const lane_values *v)
{
    uint64_t upper = f->source_count == 2 ? v->sources[0] : v->sources[0] >> 16;
    return v->results[0] == (nearest_byte(f, float_source(f, upper)) << 8 |
                             nearest_byte(f, float_source(f, v->sources[f->source_count - 1])));
}

static bool is_from_bytes(const form *f, const lane_values *v)
{
    layout l = layout_of(HD_F16);
    uint64_t expected = 0;
    for (unsigned i = 0; i < 2; i++) {
        double x = byte_value(f, v->sources[0] >> (8 * i) & 255);
        expected |= clamp_float(f, l, round_double(l, x, 'n', false)) << (16 * i);
    }
    return v->results[0] == expected;
}

static void eight_bit_floats_saturate(void **state)
{
    (void)state;
    check("cvt.rn.satfinite.relu?.e4m3x2|e5m2x2.f32|f16x2|bf16x2", is_bytes);
    check("cvt.rn.relu?.f16x2.e4m3x2|e5m2x2", is_from_bytes);
    assert_gives(0x38fe, "cvt.rn.satfinite.e4m3x2.f32", 0x3f800000, 0xff800000);
    assert_gives(0x5f001800, "cvt.rn.f16x2.e4m3x2", 0x7e01);
}

static void pack_clamps_two_integers(void **state)
{
    (void)state;
    assert_gives(0xffff0000, "cvt.pack.sat.u16.s32", 70000, (uint32_t)-5);
    assert_gives(0x7ffffffb, "cvt.pack.sat.s16.s32", 70000, (uint32_t)-5);
    assert_gives(0x5678ff07, "cvt.pack.sat.u8.s32.b32", 300, 7, 0x12345678);
    assert_gives(0x56787f80, "cvt.pack.sat.s8.s32.b32", 300, (uint32_t)-300, 0x12345678);
    assert_gives(0x345678f9, "cvt.pack.sat.u4.s32.b32", 16, 9, 0x12345678);
    assert_gives(0x345678e7, "cvt.pack.sat.s4.s32.b32", (uint32_t)-2, 9, 0x12345678);
    assert_gives(0x2345678c, "cvt.pack.sat.u2.s32.b32", 4, (uint32_t)-1, 0x12345678);
    assert_gives(0x23456786, "cvt.pack.sat.s2.s32.b32", 4, (uint32_t)-3, 0x12345678);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_extended_cut_or_clamped),
        cmocka_unit_test(floats_round_and_clamp_to_integers),
        cmocka_unit_test(integers_round_to_floats),
        cmocka_unit_test(floats_change_format),
        cmocka_unit_test(floats_round_to_whole_floats),
        cmocka_unit_test(tensor_formats_clamp_and_pack),
        cmocka_unit_test(eight_bit_floats_saturate),
        cmocka_unit_test(pack_clamps_two_integers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
