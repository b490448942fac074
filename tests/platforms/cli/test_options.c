/* The command line, `heddle params`, and the outputs of a run. */
#include "tests/platforms/cli/command.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#define NOTHING "launches: [{kernel: nothing, grid: 1, block: 1}]"

static void help_and_version_go_to_standard_output(void **state)
{
    (void)state;
    assert_contains(heddle("--help")->out, "params");
    assert_contains(heddle("--version")->out, "heddle 0.");
    const outcome *help = heddle("run", "--help");
    assert_contains(help->out, "--functional");
    assert_contains(help->out, "tiny");
    assert_int_equal(help->status, 0);
}

static void a_bad_command_line_gets_a_remedy(void **state)
{
    (void)state;
    assert_ends(heddle("rnu"), 2, "did you mean run?");
    assert_ends(heddle("run"), 2, "no PROGRAM");
    assert_ends(heddle("run", "--jsno", "a", "b"), 2, "did you mean --json?");
    assert_ends(heddle("run", "--gpu"), 2, "--gpu needs a value");
    assert_ends(heddle("run", "--threads", "0", "true"), 2, "--threads: 0 is outside");
    assert_ends(heddle("run", "--set", "l2.size", "true"), 1, "expected NAME=VALUE");
    assert_ends(heddle("run", "--set", "l2.sise=1MiB", "true"), 1, "did you mean l2.size?");
    assert_ends(heddle("run", "--gpu", "v1000", "true"), 1, "the presets are");
    assert_ends(heddle("run", "a.yaml", "--functional"), 1, "put options such as --functional");
    assert_ends(heddle("run", "a.ptx"), 1, "launch file");
    assert_ends(heddle("params", "zebra"), 1, "no parameter's name");
}

static void set_wins_wherever_it_stands(void **state)
{
    (void)state;
    write_text("gpu.yaml", "version: 1\nbase: tiny\nclock: {core: 1.25GHz, l2: 750MHz}");
    const outcome *list =
        heddle("params", "--set", "clock.core = 2GHz", "--gpu", "gpu.yaml", "--yaml");
    assert_contains(list->out, "  core: 2GHz\n");
    assert_contains(list->out, "  l2: 750MHz\n");
    list = heddle("params", "--gpu", "gpu.yaml", "clock");
    assert_contains(list->out, "1.25GHz");
    assert_null(strstr(list->out, "l2.size"));
    assert_contains(heddle("params", "--counters")->out, "l2.hits");
}

static void a_written_preset_is_the_same_gpu(void **state)
{
    (void)state;
    static outcome first;
    first = *heddle("params", "--gpu", "tiny", "--yaml");
    write_text("gpu.yaml", first.out);
    assert_string_equal(heddle("params", "--gpu", "gpu.yaml", "--yaml")->out, first.out);
    assert_string_not_equal(heddle("params", "--yaml")->out, first.out);
}

static void the_reference_page_is_up_to_date(void **state)
{
    (void)state;
    static char page[1 << 16];
    read_bytes(HD_SOURCE_DIR "/docs/parameters.md", page, sizeof page);
    if (strcmp(heddle("params", "--markdown")->out, page) != 0)
        fail_msg("%s", "run: build/bin/heddle params --markdown > docs/parameters.md");
}

static void json_has_the_fixed_names_and_launch_order(void **state)
{
    (void)state;
    write_launch_file("buffers: {d: {type: u32, count: 40}}\n"
                      "launches:\n"
                      "- {kernel: _Z3addILi4EEvPj, grid: 3, block: 40, args: [d], stream: 5}\n"
                      "- {kernel: nothing, grid: 1, block: 1, stream: 2}");
    const outcome *result = heddle_run("--json", "-", "--threads", "4", "launch.yaml");
    assert_ends(result, 0, "  add<4> ");
    json_t *json = load_json("stdout"), *counters;
    json_int_t version, cycles, warp, thread, threads, ticks, stream, queued, start, end, took,
        ctas, own;
    const char *reason, *name, *second;
    double seconds, parallel, time, joules, watts, area;
    double own_code;
    int estimated;
    json_error_t error;
    if (json_unpack_ex(
            json, &error, 0,
            "{sI sI sI sI ss so s{sf sf sf sI sI !} s[{ss sI sI sI sI sI sI sI} {ss} !] s[] "
            "sf sf sf sf sb !}",
            "format_version", &version, "cycles", &cycles, "warp_instructions", &warp,
            "thread_instructions", &thread, "stop_reason", &reason, "counters", &counters, "host",
            "seconds", &seconds, "program_seconds", &own_code, "parallel_seconds", &parallel,
            "threads", &threads, "ticks", &ticks, "kernels", "name", &name, "stream", &stream,
            "queued_cycle", &queued, "start_cycle", &start, "end_cycle", &end, "cycles", &took,
            "ctas_completed", &ctas, "warp_instructions", &own, "name", &second, "streams",
            "seconds", &time, "energy_joules", &joules, "power_watts", &watts, "area_mm2", &area,
            "estimated", &estimated))
        fail_msg("%s", error.text);
    assert_int_equal(version, 1);
    assert_string_equal(reason, "finished");
    assert_string_equal(name, "_Z3addILi4EEvPj");
    assert_string_equal(second, "nothing");
    assert_int_equal(stream, 5);
    assert_int_equal(ctas, 3);
    assert_int_equal(own, 3 * 2 * 10);
    assert_int_equal(warp, 3 * 2 * 10 + 1);
    assert_int_equal(thread, 3 * 40 * 10 + 1);
    assert_int_equal(took, end - queued);
    assert_float_equal((float)(joules / time / watts), 1, 1e-4F);
    assert_true(area > 0 && !estimated);
    assert_int_equal(threads, 4);
    assert_true(parallel == 0); /* too little work to start a worker for */
    assert_true(queued <= start && start < end && end <= cycles);
    assert_true(json_integer_value(json_object_get(counters, "l2.accesses")) > 0);
    json_decref(json);
}

static void functional_mode_reports_no_time(void **state)
{
    (void)state;
    write_launch_file(NOTHING);
    const outcome *result = heddle_run("--functional", "--json", "-", "launch.yaml");
    assert_ends(result, 0, "functional");
    assert_contains(result->out, "\n  \"cycles\": 0,");
    assert_null(strstr(result->err, "IPC"));
}

static void the_summary_stays_short(void **state)
{
    (void)state;
    FILE *ptx = fopen("many.ptx", "w"), *yaml = fopen("many.yaml", "w");
    fputs(".version 7.0\n.target sm_70\n.address_size 64\n", ptx);
    fputs("version: 1\nptx: many.ptx\nlaunches:\n", yaml);
    for (int i = 1; i <= 50; i++) {
        fprintf(ptx, ".entry k%d() { ret; }\n", i);
        fprintf(yaml, "- {kernel: k%d, grid: 1, block: 1, repeat: %d}\n", i, i);
    }
    fclose(ptx);
    fclose(yaml);
    const outcome *result = heddle_run("--functional", "many.yaml");
    assert_ends(result, 0, "(39 others)      780 "); /* 1 + 2 + ... + 39 launches */
    assert_contains(result->err, "  k40 ");
    assert_contains(result->err, "1,275 warp");
}

static void outputs_are_checked_first_and_spare_the_inputs(void **state)
{
    (void)state;
    write_launch_file("launches: [{kernel: forever, grid: 1, block: 1}]");
    write_text("gpu.yaml", "version: 1");
    assert_int_equal(symlink("kernels.ptx", "link"), 0);
    assert_ends(heddle_run("--json", "no/out.json", "launch.yaml"), 1, "folder does not exist");
    assert_ends(heddle_run("--stats", ".", "launch.yaml"), 1, "Is a directory");
    assert_ends(heddle_run("--json", "o", "--stats", "./o", "launch.yaml"), 1, "both name");
    assert_ends(heddle_run("--json", "launch.yaml", "launch.yaml"), 1, "would overwrite");
    assert_ends(heddle_run("--stats", "link", "launch.yaml"), 1, "would overwrite kernels.ptx");
    assert_ends(heddle_run("--gpu", "gpu.yaml", "--json", "gpu.yaml", "true"), 1,
                "would overwrite");
    assert_ends(heddle_run("--set", "limits.max_cycles=9000", "launch.yaml"), 0, "max_cycles");
}

static void bad_input_leaves_earlier_results_alone(void **state)
{
    (void)state;
    char text[16];
    write_launch_file("launches: [{kernel: absent, grid: 1, block: 1}]");
    write_text("old.json", "old");
    write_text("old.h5", "old");
    assert_ends(heddle_run("--json", "old.json", "--stats", "old.h5", "launch.yaml"), 1, "absent");
    assert_int_equal(read_bytes("old.json", text, sizeof text), 3);
    assert_int_equal(read_bytes("old.h5", text, sizeof text), 3);
}

static void a_full_disk_fails_the_run(void **state)
{
    (void)state;
    write_launch_file(NOTHING);
    assert_ends(heddle_run("--json", "/dev/full", "launch.yaml"), 1, "No space left");
}

static void an_interrupt_completes_the_outputs(void **state)
{
    (void)state;
    write_launch_file("launches: [{kernel: forever, grid: 1, block: 1}]");
    const char *command[] = {HEDDLE,   "run",    "--gpu",    "tiny",        "--stats",
                             "out.h5", "--json", "out.json", "launch.yaml", NULL};
    assert_ends(run_command(command, SIGINT, "out.h5"), 128 + SIGINT, "interrupted");
    json_t *json = load_json("out.json");
    assert_string_equal(json_string_value(json_object_get(json, "stop_reason")), "interrupted");
    json_decref(json);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(help_and_version_go_to_standard_output),
        scratch_test(a_bad_command_line_gets_a_remedy),
        scratch_test(set_wins_wherever_it_stands),
        scratch_test(a_written_preset_is_the_same_gpu),
        scratch_test(the_reference_page_is_up_to_date),
        scratch_test(json_has_the_fixed_names_and_launch_order),
        scratch_test(functional_mode_reports_no_time),
        scratch_test(the_summary_stays_short),
        scratch_test(outputs_are_checked_first_and_spare_the_inputs),
        scratch_test(bad_input_leaves_earlier_results_alone),
        scratch_test(a_full_disk_fails_the_run),
        scratch_test(an_interrupt_completes_the_outputs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
