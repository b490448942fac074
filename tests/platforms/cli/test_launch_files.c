#include "base/bits.h"
#include "tests/platforms/cli/command.h"

#include <stdio.h>
#include <sys/stat.h>

#define NOTHING "launches: [{kernel: nothing, grid: 1, block: 1}]\n"
#define ADD(block) "launches: [{kernel: _Z3addILi4EEvPj, grid: 1, block: " #block ", args: [d]}]\n"
#define ECHO(args)                            \
    "buffers: {out: {type: u32, count: 6}}\n" \
    "launches: [{kernel: echo, grid: 1, block: 1, shared: 1KiB, args: [" args "]}]\n"

static void assert_gives(const char *body, int status, const char *message)
{
    write_launch_file(body);
    assert_ends(heddle_run("launch.yaml"), status, message);
}

static void write_npy(const char *path, const char *header, const void *data, size_t size)
{
    char bytes[256] = "\x93NUMPY\1\0\x76";
    snprintf(bytes + 10, 119, "%-117s\n", header);
    memcpy(bytes + 128, data, size);
    write_bytes(path, bytes, 128 + size);
}

static void buffers_start_as_described(void **state)
{
    (void)state;
    /* SplitMix64's first outputs from seed 1234567. */
    assert_gives("buffers:\n"
                 "  a: {type: u8, count: 70000, init: iota}\n"
                 "  b: {type: f16, count: 2050, init: iota}\n"
                 "  c: {type: int64, count: 2, init: -5}\n"
                 "  d: {type: f64, count: 2}\n"
                 "  e: {type: u64, count: 2, init: random, seed: 1234567}\n" NOTHING "expect:\n"
                 "  a: {from: 65791, values: [255, 0, 1]}\n"
                 "  b: {from: 2047, values: [2047, 2048, 2048]}\n"
                 "  c: {all: -5}\n"
                 "  d: {values: [0, -0.0]}\n"
                 "  e: {values: [6457827717110365317, 3203168211198807973]}",
                 0, "as expected   a, b, c, d, e");
}

static void a_mismatch_names_the_element(void **state)
{
    (void)state;
    assert_gives("buffers: {d: {type: u32, count: 4, init: 1}}\n" ADD(
                     4) "expect: {d: {values: [11, 21, 32, 41]}}",
                 1, "launch.yaml:5: d[2] is 31, expected 32; 1 of 4 elements differ");
}

static void tolerances_add_up_and_never_excuse_a_nan(void **state)
{
    (void)state;
#define FLOATS "buffers: {f: {type: f32, values: [100, .nan]}}\n" NOTHING "expect: {f: "
    assert_gives(FLOATS "{values: [128, nan], tolerance: 12, relative_tolerance: 0.125}}", 0,
                 "as expected");
    assert_gives(FLOATS "{values: [128, nan], tolerance: 11, relative_tolerance: 0.125}}", 1,
                 "f[0] is 100");
    assert_gives(FLOATS "{all: 100, tolerance: 1e30}}", 1, "f[1] is nan");
}

static void arguments_reach_the_kernel_in_their_types(void **state)
{
    (void)state;
    assert_gives(
        ECHO("out, -1, 2, 0.5, [{u32: 7}, {s64: -2}]") "expect: {out: {values: [0xffffffff, "
                                                       "0x40000000, 0x3f000000, 7, 0xffffffff, "
                                                       "1024]}}",
        0, "as expected");
}

static void variables_are_set_and_checked_like_buffers(void **state)
{
    (void)state;
    assert_gives("buffers: {d: {type: u32, count: 4}}\n"
                 "variables: {table: {type: u32, values: [1, 2]}}\n" ADD(
                     4) "expect: {d: {values: [1, 2, 30, 40]}, table: {values: [10, 2]}}",
                 0, "as expected");
}

static void npy_files_are_read_and_written_beside_the_launch_file(void **state)
{
    (void)state;
    char saved[256], expected[256];
    write_launch_file("buffers: {d: {file: in.npy}}\n" ADD(4) "expect: {d: {file: sum.npy}}\n"
                                                              "save: {d: out.npy}");
    write_npy("in.npy", "{'descr': '<i4', 'fortran_order': False, 'shape': (2, 2), }",
              (int32_t[]){-1, -2, -3, -4}, 16);
    write_npy("sum.npy", "{'descr': '<i4', 'fortran_order': False, 'shape': (4,), }",
              (int32_t[]){9, 18, 27, 36}, 16);
    assert_int_equal(mkdir("elsewhere", 0700), 0);
    const char *command[] = {"env", "-C", "elsewhere", HEDDLE, "run", "../launch.yaml", NULL};
    assert_ends(run_command(command, 0, NULL), 0, "as expected");
    assert_int_equal(read_bytes("out.npy", saved, sizeof saved),
                     read_bytes("sum.npy", expected, sizeof expected));
    assert_memory_equal(saved, expected, 128 + 16);
}

static void npy_files_that_would_be_misread_are_refused(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{'descr': '<f8', 'fortran_order': False, 'shape': (2,), }", "astype('float32')"},
        {"{'descr': '>f4', 'fortran_order': False, 'shape': (4,), }", "little-endian"},
        {"{'descr': '<f4', 'fortran_order': True, 'shape': (2, 2), }", "Fortran order"},
        {"{'descr': '<f4', 'fortran_order': False, 'shape': (5,), }", "4 of 5 elements"},
        {"{'descr': '<f4', 'shape': (4294967296, 4294967296), }", "no valid shape"},
        {"{'descr': '<f4', 'shape': (4", "no valid shape"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        write_npy("in.npy", cases[i][0], (float[4]){0}, 16);
        assert_gives("buffers: {d: {type: f32, file: in.npy}}\n" NOTHING, 1, cases[i][1]);
    }
}

static void one_element_past_a_buffer_is_a_fault_unless_the_user_says_otherwise(void **state)
{
    (void)state;
    write_launch_file("buffers: {d: {type: u32, count: 4}}\n" ADD(5) "save: {d: out.npy}");
    assert_ends(heddle_run("--json", "out.json", "launch.yaml"), 1, "kernels.ptx:30");
    assert_json_says("out.json", "fault", 1);
    assert_false(exists("out.npy"));
    assert_ends(heddle_run("--set", "memory.strict_bounds=false", "launch.yaml"), 0, "finished");
}

static void a_limit_checks_nothing_and_succeeds(void **state)
{
    (void)state;
    write_launch_file("buffers: {d: {type: u32, count: 1}}\n"
                      "launches: [{kernel: forever, grid: 1, block: 1}]\nexpect: {d: {all: 1}}");
    assert_ends(heddle_run("--set", "limits.max_cycles=20k", "--json", "out.json", "launch.yaml"),
                0, "no buffer was checked");
    assert_json_says("out.json", "max_cycles", 1);
}

static void mistakes_name_their_line_and_remedy(void **state)
{
    (void)state;
#define FOUR "buffers: {d: {type: u32, count: 4}}\n"
    static const char *const cases[][2] = {
        {"", "launch.yaml:1: nothing is launched"},
        {"lanches: []", "launch.yaml:3: unknown key \"lanches\"; did you mean launches?"},
        {NOTHING NOTHING, "launch.yaml:4: launches is already given on line 3"},
        {"buffers: {d: {type: f33, count: 1}}", "unknown type \"f33\""},
        {"buffers: {d: {count: 1}}", "d needs a type"},
        {"buffers: {d: {type: u8}}", "d: give a count, values or a file"},
        {"buffers: {d: {type: u8, count: 0}}", "count: 0 is outside"},
        {"buffers: {d: {type: f64, count: 1e12}}", "launch.yaml:3: d: "},
        {"buffers: {d: {type: u8, values: [1,\n 256]}}", "launch.yaml:4: 256 does not fit in u8"},
        {"buffers: {d: {type: u8, count: 2, values: [1]}}", "count 2 but 1 values"},
        {"buffers: {d: {type: u8, init: 1, values: [1]}}", "only one of init, values and file"},
        {"buffers: {d: {type: u8, count: 1, init: ones}}", "zero, iota, random or a number"},
        {"buffers: {d: {file: absent.npy}}", "launch.yaml:3: cannot read absent.npy"},
        {"buffers: {d: {file: kernels.ptx}}", "not a .npy file"},
        {"buffers:\n d: {type: u8, count: 1}\n d: {type: u8, count: 1}", "declared on line 4"},
        {"variables: {table: {type: u64, values: [1, 2, 3]}}", "room for 2 of u64"},
        {"variables: {tabel: {type: u32}}", "launch.yaml:3: tabel: "},
        {"launches: [{kernel: nothing, block: 1}]", "grid needs one to three numbers"},
        {"launches: [{kernel: nothing, grid: [1, 0], block: 1}]", "grid: 0 is outside"},
        {"launches:\n- {kernel: nothing, grid: 1, block: 2048}", "launch.yaml:4: "},
        {FOUR "launches: [{kernel: _Z3addILi4EEvPj, grid: 1, block: 1}]",
         "takes 1 argument (.u64), but args has 0"},
        {ECHO("uot, 1, 1, 1, []"),
         "argument 1 of echo: there is no buffer \"uot\"; did you mean out?"},
        {ECHO("out, 2.0, 1, 1, []"),
         "launch.yaml:4: argument 2 of echo: \"2.0\" is not an integer"},
        {ECHO("out, 4294967296, 1, 1, []"), "does not fit in u32"},
        {ECHO("out, 1, out, 1, []"), "out is a buffer, but the parameter is a .f32"},
        {ECHO("out, 1, 1, {f64: 1}, []"), "takes 8 bytes, and the parameter has 4"},
        {ECHO("out, 1, 1, 1, 1"), "list its fields"},
        {ECHO("out, 1, 1, 1, [out, out, out]"), "the fields take 24 bytes"},
        {FOUR NOTHING "expect: {d: {values: [1]}}", "add `from: 0`"},
        {FOUR NOTHING "expect: {d: {from: 3, values: [1, 2]}}",
         "2 values are given for 1 elements"},
        {FOUR NOTHING "expect: {d: {tolerance: 1}}", "say what d should hold"},
        {FOUR NOTHING "save: {d: kernels.ptx}", "launch.yaml:5: saving d would overwrite"},
        {FOUR NOTHING "save: {d: no/d.npy}", "folder does not exist"},
    };
    for (size_t i = 0; i < HD_COUNT(cases); i++)
        assert_gives(cases[i][0], 1, cases[i][1]);
    write_text("kernels.ptx", ".version 7.0\n.target sm_70\n.address_size 64\n.entry {");
    assert_ends(heddle_run("launch.yaml"), 1, "kernels.ptx:4:");
}

static void a_shuffle_from_an_inactive_lane_warns_once_for_each_line(void **state)
{
    (void)state;
    enum { LINES = 40 }; /* with blank ones between, so that some are 64 apart */
    FILE *ptx = fopen("k.ptx", "w");
    assert_non_null(ptx);
    fputs(".version 8.0 .target sm_80 .address_size 64 .entry k() { .reg .b32 a;\n"
          "shfl.sync.idx.b32 a, a, 8, 31, -1; ",
          ptx);
    for (unsigned i = 0; i < LINES; i++)
        fputs("shfl.sync.down.b32 a, a, 1, 31, -1;\n\n", ptx);
    fputs("}", ptx);
    assert_int_equal(fclose(ptx), 0);
    write_text("k.yaml", "version: 1\nptx: k.ptx\n"
                         "launches: [{kernel: k, grid: 40, block: 8, args: [], repeat: 2}]\n");
    const char *const modes[] = {"--lockstep", "--functional", "--"};
    for (size_t i = 0; i < HD_COUNT(modes); i++) {
        const outcome *result = heddle_run(modes[i], "k.yaml");
        assert_ends(result, 0, "shfl reads lane 8, which is inactive");
        for (unsigned line = 2; line < 2 + 2 * LINES; line += 2) {
            char place[32];
            snprintf(place, sizeof place, "k.ptx:%u: ", line);
            assert_contains(result->err, place);
            assert_null(strstr(strstr(result->err, place) + 1, place));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(buffers_start_as_described),
        scratch_test(a_mismatch_names_the_element),
        scratch_test(tolerances_add_up_and_never_excuse_a_nan),
        scratch_test(arguments_reach_the_kernel_in_their_types),
        scratch_test(variables_are_set_and_checked_like_buffers),
        scratch_test(npy_files_are_read_and_written_beside_the_launch_file),
        scratch_test(npy_files_that_would_be_misread_are_refused),
        scratch_test(one_element_past_a_buffer_is_a_fault_unless_the_user_says_otherwise),
        scratch_test(a_limit_checks_nothing_and_succeeds),
        scratch_test(a_shuffle_from_an_inactive_lane_warns_once_for_each_line),
        scratch_test(mistakes_name_their_line_and_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
