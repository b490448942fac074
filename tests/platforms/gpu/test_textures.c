/* Texture and surface instructions that CUDA C++ cannot spell, their faults, and their timing.
 * tests/platforms/cuda/programs/textures.cu has the geometries, and tests/silicon the rounding. */
#include "platforms/gpu/textures.h"
#include "tests/platforms/gpu/rig.h"

#include <stdio.h>

enum { SIDE = 32, PITCH = SIDE * HD_MAX_TEXEL_BYTES, BYTES = SIDE * PITCH, RESULTS = 4 };

static const hd_texel_format floats = {HD_TEXEL_FLOAT, 1, 4};

/* Handle 1 is a texture and 2 a surface, both on words that hold 100 * row + column as floats. */
static rig *rig_with(const char *settings, unsigned flags, hd_texel_format format, bool blends)
{
    static float words[SIDE][PITCH / sizeof(float)];
    for (size_t row = 0; row < SIDE; row++)
        for (size_t column = 0; column < HD_COUNT(words[0]); column++)
            words[row][column] = (float)(100 * row + column);
    rig *r = rig_new("tiny", settings, flags);
    hd_address base = rig_allocate(r, BYTES);
    assert_ok(hd_memory_write(r->gpu, base, words, BYTES, &r->error), r->error);
    hd_texture texture = {.memory = {base, BYTES},
                          .format = format,
                          .blends_texels = blends,
                          .address_modes = {HD_BORDER, HD_BORDER, HD_MIRROR},
                          .level_count = 1,
                          .levels = {{base, PITCH, 0, {SIDE, SIDE, 1}}}};
    for (texture.use = HD_TEXTURE; texture.use <= HD_SURFACE; texture.use++) {
        uint64_t handle = 0;
        assert_ok(hd_texture_add(r->gpu, &texture, &handle, &r->error), r->error);
        assert_int_equal(handle, texture.use);
    }
    return r;
}

/* The body leaves its results in %r0 to %r3. */
static void assert_gives(hd_texel_format format, const char *body, const void *wanted)
{
    char text[2048];
    snprintf(
        text, sizeof text,
        "mov.u64 %%d1, 1; mov.u64 %%d2, 2; %s st.global.v4.b32 [%%p], {%%r0, %%r1, %%r2, %%r3};",
        body);
    for (int functional = 0; functional <= 1; functional++) {
        rig *r = rig_with("", functional ? HD_GPU_FUNCTIONAL : 0, format, false);
        uint32_t got[RESULTS];
        hd_address out = rig_allocate(r, sizeof got);
        rig_launch(r, 0, rig_kernel(r, text), 1, 1, out);
        rig_wait(r);
        assert_ok(hd_memory_read(r->gpu, got, out, sizeof got, &r->error), r->error);
        assert_memory_equal(got, wanted, sizeof got);
        rig_free(r);
    }
}

#define ALL "{%r0, %r1, %r2, %r3}"

static void offsets_move_the_footprint(void **state)
{
    (void)state;
    assert_gives(floats, "tex.2d.v4.f32.f32 " ALL ", [%d1, {9.5, 2.5}], {-8, 7};",
                 (float[]){901, 0, 0, 1});
    assert_gives(floats, "tex.2d.v4.f32.s32 " ALL ", [%d1, {9, 2, 0, 0}], {1, -2};",
                 (float[]){10, 0, 0, 1});
    assert_gives(floats, "tld4.r.2d.v4.f32.f32 " ALL ", [%d1, {4.0, 2.0}], {1, 0};",
                 (float[]){204, 205, 105, 104});
}

static void results_may_be_halves_and_are_resident(void **state)
{
    (void)state;
    const hd_texel_format four = {HD_TEXEL_FLOAT, 4, 4}; /* texel 1 is 4, 5, 6, 7 */
    assert_gives(
        four,
        "tex.1d.v2.f16x2.s32 {%r0, %r1}|%q0, [%d1, {1}]; selp.u32 %r2, 1, 0, %q0;"
        ".reg .b16 h<2>; tex.1d.v4.f16.s32 {_, h0, _, h1}, [%d1, 1]; mov.b32 %r3, {h0, h1};",
        (uint32_t[]){0x45004400, 0x47004600, 1, 0x47004500});
}

static void queries_describe_the_object(void **state)
{
    (void)state;
    assert_gives(floats,
                 "txq.width.b32 %r0, [%d1]; txq.level.depth.b32 %r1, [%d1], 0;"
                 "txq.addr_mode_0.b32 %r2, [%d1]; txq.addr_mode_2.b32 %r3, [%d1];",
                 (uint32_t[]){SIDE, 1, 4, 1});
    assert_gives((hd_texel_format){HD_TEXEL_SIGNED, 2, 2},
                 "suq.height.b32 %r0, [%d2]; suq.channel_data_type.b32 %r1, [%d2];"
                 "suq.channel_order.b32 %r2, [%d2]; suq.array_size.b32 %r3, [%d2];",
                 (uint32_t[]){SIDE, 0x10D8, 0x10B2, 0});
    assert_gives(floats,
                 "istypep.texref %q0, %d1; istypep.texref %q1, %d2; istypep.surfref %q2, %d2;"
                 "istypep.samplerref %q3, %d1; selp.u32 %r0, 1, 0, %q0; selp.u32 %r1, 1, 0, %q1;"
                 "selp.u32 %r2, 1, 0, %q2; selp.u32 %r3, 1, 0, %q3;",
                 (uint32_t[]){1, 0, 1, 0});
}

#define READ_ROW "suld.b.2d.cg.v4.b32.trap " ALL ", [%d2, {0, 0}];"
#define CLEAR_ROW "sust.b.2d.v4.b32.trap [%d2, {0, 0}], {0, 0, 0, 0};"

static void formatted_stores_convert_and_saturate(void **state)
{
    (void)state;
    assert_gives((hd_texel_format){HD_TEXEL_UNORM, 4, 1},
                 CLEAR_ROW "sust.p.2d.v4.b32.trap [%d2, {1, 0}], "
                           "{0f3E4CCCCD, 0f40000000, 0fBF800000, 0f3F800000};" READ_ROW,
                 (uint32_t[]){0, 0xff00ff33, 0, 0}); /* 0.2, 2, -1 and 1 */
    assert_gives((hd_texel_format){HD_TEXEL_SIGNED, 2, 2},
                 CLEAR_ROW "sust.p.1d.v2.b32.trap [%d2, {2}], {-40000, 7};" READ_ROW,
                 (uint32_t[]){0, 0, 0x00078000, 0});
}

static void reductions_take_their_sign_from_the_type_or_the_format(void **state)
{
    (void)state;
    assert_gives((hd_texel_format){HD_TEXEL_SIGNED, 1, 4},
                 CLEAR_ROW "sured.b.add.2d.u32.trap [%d2, {0, 0}], 5;"
                           "sured.b.or.1d.b32.clamp [%d2, {-4}], 9;"
                           "sured.b.max.2d.u32.trap [%d2, {4, 0}], -2;"
                           "sured.p.min.2d.b32.trap [%d2, {2, 0}], -3;"
                           "sured.b.max.2d.s32.zero [%d2, {12, 0}], -4;"
                           "sured.b.add.2d.s32.zero [%d2, {12, -1}], 1;" READ_ROW,
                 (int32_t[]){13, -2, -3, 0});
}

static void misuse_is_a_fault_that_says_why(void **state)
{
    (void)state;
    static const struct {
        const char *body, *message;
        hd_status status;
    } cases[] = {
        {"tex.1d.v4.f32.s32 " ALL ", [0, {0}];", "0x0 is not a texture", HD_ERROR_ILLEGAL_ADDRESS},
        {"txq.width.b32 %r0, [2];", "0x2 is not a texture", HD_ERROR_ILLEGAL_ADDRESS},
        {"suld.b.1d.b32.zero %r0, [3, {0}];", "0x3 is not a surface", HD_ERROR_ILLEGAL_ADDRESS},
        {"sust.b.2d.b32.trap [2, {128, 0}], 0;", "(128, 0, 0) is outside a surface of 128 bytes",
         HD_ERROR_ILLEGAL_ADDRESS},
        {"sust.b.1d.b32.zero [2, {1}], 0;", "x counts bytes", HD_ERROR_MISALIGNED},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        rig *r = rig_with("", 0, floats, false);
        rig_launch(r, 0, rig_kernel(r, cases[i].body), 1, 1, 0);
        assert_false(hd_gpu_wait(r->gpu, &r->error));
        assert_int_equal(r->error.status, cases[i].status);
        assert_contains(r->error.message, cases[i].message);
        rig_free(r);
    }
}

static void what_cuda_cannot_create_is_refused_by_name(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"tex.2dms.v4.f32.s32 {r, r, r, r}, [1, {0, 0, 0, 0}];", "tex.2dms"},
        {"tex.1d.v4.f32.f32 {r, r, r, r}, [1, {r}], r;", "a depth to compare"},
        {"tex.1d.v4.f32.f32 {r, r, r, r}, [1, 2, {r}];", "a separate sampler"},
        {"tld4.r.3d.v4.f32.f32 {r, r, r, r}, [1, {r, r, r, r}];", "tld4.r.3d"},
    };
    rig *r = rig_new("tiny", "", HD_GPU_FUNCTIONAL);
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        char ptx[256];
        snprintf(ptx, sizeof ptx,
                 ".version 8.0 .target sm_80 .address_size 64 .entry k() { .reg .b32 r; %s }",
                 cases[i][0]);
        hd_module *module = hd_module_load(r->gpu, "test.ptx", ptx, strlen(ptx), &r->error);
        assert_ok(module, r->error);
        assert_null(hd_ptx_kernel(hd_module_ptx(module), "k", &r->error));
        assert_int_equal(r->error.status, HD_ERROR_UNSUPPORTED);
        assert_contains(r->error.message, cases[i][1]);
    }
    rig_free(r);
}

/* ---- Timing */

/* What one more `repeated` adds to a warp. Its x starts at `x`, and its y is 1. */
static uint64_t cost(const char *settings, hd_texel_format format, bool blends, const char *x,
                     const char *repeated)
{
    enum { REPEATS = 20 };
    uint64_t cycles[2];
    for (size_t more = 0; more <= 1; more++) {
        char body[8192];
        int used = snprintf(body, sizeof body, "mov.f32 %%f0, %s;", x);
        for (size_t i = 0; i < REPEATS * (more + 1); i++)
            used += snprintf(body + used, sizeof body - (size_t)used, "%s", repeated);
        snprintf(body + used, sizeof body - (size_t)used,
                 "mov.u32 %%r0, tile; st.shared.v2.f32 [%%r0], {%%f0, %%f1};");
        rig *r = rig_with(settings, 0, format, blends);
        rig_launch(r, 0, rig_kernel(r, body), 1, 32, 0);
        rig_wait(r);
        cycles[more] = r->kernels[0].cycles;
        rig_free(r);
    }
    assert_int_equal((cycles[1] - cycles[0]) % REPEATS, 0);
    return (cycles[1] - cycles[0]) / REPEATS;
}

static void a_hit_takes_l1_and_the_filter_and_the_latency(void **state)
{
    (void)state;
    const char *chase = "tex.2d.v4.f32.f32 {%f0, _, _, _}, [1, {%f0, 0.5}];"; /* texel 0 is 0 */
    assert_int_equal(cost("", floats, false, "0.0", chase), 28 + 32 / 4 + 48);
    assert_int_equal(cost("l1.latency=40 sm.texture_rate=16 sm.texture_latency=100", floats, false,
                          "0.0", chase),
                     40 + 32 / 16 + 100);
}

static void wide_texels_and_volumes_take_more_passes(void **state)
{
    (void)state;
    static const struct {
        hd_texel_format format;
        bool blends;
        const char *place;
        uint64_t passes;
    } cases[] = {
        {{HD_TEXEL_UNORM, 4, 1}, true, "2d.v4.f32.f32 " ALL ", [1, {1.0, 1.0}]", 1},
        {{HD_TEXEL_FLOAT, 2, 4}, true, "2d.v4.f32.f32 " ALL ", [1, {1.0, 1.0}]", 2},
        {{HD_TEXEL_FLOAT, 4, 4}, true, "3d.v4.f32.f32 " ALL ", [1, {1.0, 1.0, 1.0, 0.0}]", 8},
        {{HD_TEXEL_FLOAT, 4, 4}, false, "2d.v4.f32.f32 " ALL ", [1, {1.0, 1.0}]", 2},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        char body[128];
        snprintf(body, sizeof body, "tex.%s;", cases[i].place);
        rig *r = rig_with("", 0, cases[i].format, cases[i].blends);
        rig_launch(r, 0, rig_kernel(r, body), 1, 32 + 5, 0); /* eight quads, and two */
        rig_wait(r);
        assert_int_equal(rig_counter(r, "sm.texture_cycles"), 10 * cases[i].passes);
        rig_free(r);
    }
}

/* Nothing reads three of each fetch's results, so nothing may wait for them. */
static void independent_fetches_go_at_the_filters_rate(void **state)
{
    (void)state;
    const char *fetch = "tex.2d.v4.f32.f32 " ALL ", [1, {%f0, 0.5}];";
    char body[4096] = "mov.f32 %f0, 0.5;";
    for (size_t i = 0; i < 40; i++)
        snprintf(body + strlen(body), sizeof body - strlen(body), "%s", fetch);
    uint64_t cycles[2];
    for (size_t slow = 0; slow <= 1; slow++) {
        char text[sizeof body + 200];
        snprintf(
            text, sizeof text,
            "%s tex.2d.v4.f32.f32 {%%f1, _, _, _}, [1, {%%f0, 0.5}]; st.shared.f32 [tile], %%f1;",
            body);
        rig *r = rig_with(slow ? "sm.texture_rate=1" : "", 0, floats, false);
        rig_launch(r, 0, rig_kernel(r, text), 1, 32, 0);
        rig_wait(r);
        cycles[slow] = r->kernels[0].cycles;
        rig_free(r);
    }
    assert_int_equal(cycles[1] - cycles[0], 41 * (32 - 8));
}

static void each_line_is_asked_for_once_and_the_border_never(void **state)
{
    (void)state;
    rig *r = rig_with("", 0, floats, true);
    /* Lane t blends columns t - 1 and t, of two rows. Then all are outside. */
    rig_launch(r, 0,
               rig_kernel(r, "cvt.rn.f32.u32 %f0, %t; tex.2d.v4.f32.f32 " ALL ", [1, {%f0, 1.0}];"
                             "tex.2d.v4.f32.f32 " ALL ", [1, {%f0, -5.0}];"),
               1, 32, 0);
    rig_wait(r);
    assert_int_equal(rig_counter(r, "sm.texture_fetches"), 2);
    assert_int_equal(rig_counter(r, "sm.texels"), 32 * 4 - 2);
    assert_int_equal(rig_counter(r, "sm.requests"), 2);
    assert_int_equal(rig_counter(r, "l1.misses"), 2 * 4);
    rig_free(r);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(offsets_move_the_footprint),
        cmocka_unit_test(results_may_be_halves_and_are_resident),
        cmocka_unit_test(queries_describe_the_object),
        cmocka_unit_test(formatted_stores_convert_and_saturate),
        cmocka_unit_test(reductions_take_their_sign_from_the_type_or_the_format),
        cmocka_unit_test(misuse_is_a_fault_that_says_why),
        cmocka_unit_test(what_cuda_cannot_create_is_refused_by_name),
        cmocka_unit_test(a_hit_takes_l1_and_the_filter_and_the_latency),
        cmocka_unit_test(wide_texels_and_volumes_take_more_passes),
        cmocka_unit_test(independent_fetches_go_at_the_filters_rate),
        cmocka_unit_test(each_line_is_asked_for_once_and_the_border_never),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
