/* `heddle sweep`. It is a program of its own, so that `heddle run` does not load what it needs. */
#include "base/bits.h"
#include "platforms/cli/child.h"
#include "platforms/report/program.h"
#include "platforms/run/figure.h"
#include "platforms/sweep/command.h"
#include "platforms/sweep/folder.h"
#include "platforms/sweep/inputs.h"
#include "platforms/sweep/sweep.h"

#include <getopt.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char help[] =
    "Usage: heddle sweep SPEC.yaml -o DIR [OPTIONS]\n\n"
    "Runs workloads on every GPU of a design space, and writes DIR/results.csv and "
    "DIR/results.h5.\n"
    "Runs that DIR already has are not repeated. A spec looks like this:\n\n"
    "  version: 1\n"
    "  gpu: v100\n"
    "  workloads: {saxpy: [./saxpy, \"2\"]}\n"
    "  axes: {gpu.clusters: [20, 40], l2.size: [3MiB, 6MiB]}\n\n"
    "  -o, --output DIR  the folder for the results\n"
    "  -j, --jobs N      runs at once (default: one for each core, or as many as Slurm allows)\n"
    "  --dry-run         check launch files, list the points, and run nothing\n"
    "  --retry           repeat the runs that failed\n"
    "  --slurm           submit the runs as job arrays, and wait for them\n"
    "  -h, --help        show this text\n";

enum { DRY_RUN = 256, RETRY, SLURM, TASK };

typedef struct {
    const char *spec, *output;
    const char *task; /* a batch's file, where Slurm has started us */
    uint64_t jobs;
    bool dry_run, retry, slurm, help;
} request;

static bool take_option(request *r, int option, char **argv, hd_error *error)
{
    static const hd_param jobs = {"jobs", "run", 0, 1, HD_SWEEP_MAX_RUNS, ""};
    switch (option) {
    case 'o':
        r->output = optarg;
        return *optarg || hd_fail(error, HD_ERROR_INPUT, "-o needs a folder's name");
    case 'j':
        if (hd_param_parse(&jobs, optarg, &r->jobs, error))
            return true;
        hd_error_prepend(error, "--jobs: ");
        return false;
    case TASK:
        r->task = optarg;
        return true;
    case DRY_RUN:
        return r->dry_run = true;
    case RETRY:
        return r->retry = true;
    case SLURM:
        return r->slurm = true;
    case 'h':
        return r->help = true;
    default:
        hd_explain_option(option, argv, error);
        return false;
    }
}

static bool parse(request *r, int argc, char **argv, hd_error *error)
{
    static const struct option options[] = {
        {"output", required_argument, NULL, 'o'}, {"jobs", required_argument, NULL, 'j'},
        {"dry-run", no_argument, NULL, DRY_RUN},  {"retry", no_argument, NULL, RETRY},
        {"slurm", no_argument, NULL, SLURM},      {"task", required_argument, NULL, TASK},
        {"help", no_argument, NULL, 'h'},         {0}};
    for (int option; (option = getopt_long(argc, argv, ":o:j:h", options, NULL)) != -1;)
        if (!take_option(r, option, argv, error))
            return false;
    r->spec = argv[optind];
    return r->help || r->task || (argc - optind == 1 && (r->output || r->dry_run)) ||
           hd_fail(error, HD_ERROR_INPUT,
                   "expected one spec and a folder, as in `heddle sweep sweep.yaml -o results`");
}

/* Before the spec is read, which changes directory. */
static bool locate_folder(hd_sweep *sweep, const char *output, hd_error *error)
{
    char here[PATH_MAX] = "";
    if (*output != '/' && !getcwd(here, sizeof here))
        return hd_path_fail("find", output, error);
    sweep->folder = hd_path_of("%s%s%s", here, *here ? "/" : "", output);
    return *sweep->folder.text || hd_fail(error, HD_ERROR_INPUT, "the folder's name is too long");
}

static void print_count(size_t count, const char *noun)
{
    fprintf(stderr, "%s %s%s", hd_figure_count(count).text, noun, count == 1 ? "" : "s");
}

static void print_plan(const hd_sweep *sweep)
{
    fputs("heddle: ", stderr);
    print_count(sweep->points.count, "point");
    if (sweep->points.excluded)
        fprintf(stderr, " (constraints left out %s)", hd_figure_count(sweep->points.excluded).text);
    fputs(" of ", stderr);
    print_count(sweep->spec.workloads.count, "workload");
    fputs(": ", stderr);
    print_count(sweep->pending.count, "run");
    fprintf(stderr, " to do, %s done before\n",
            hd_figure_count(sweep->runs - sweep->pending.count).text);
}

static bool list_points(hd_sweep *sweep, const request *r, hd_error *error)
{
    if (!hd_sweep_check_launch_files(sweep, error))
        return false;
    const hd_spec *spec = &sweep->spec;
    for (size_t point = 0; point < sweep->points.count; point++) {
        printf("%zu", point);
        for (const hd_swept *s = spec->params.items; s < spec->params.items + spec->params.count;
             s++)
            printf(" %s=%s", s->name, hd_swept_spell(s, hd_sweep_point(sweep, point)).text);
        putchar('\n');
    }
    if (fflush(stdout) != 0)
        return hd_path_fail("write to", "standard output", error);
    if (!hd_sweep_find_pending(sweep, r->retry, error))
        return false;
    print_plan(sweep);
    return true;
}

static bool prepare(hd_sweep *sweep, const request *r, hd_error *error)
{
    hd_path given = sweep->folder;
    if (!hd_folder_claim(given.text, error) ||
        !(realpath(given.text, sweep->folder.text) || hd_path_fail("find", given.text, error)) ||
        !hd_sweep_find_pending(sweep, r->retry, error))
        return false;
    print_plan(sweep);
    hd_path programs = hd_path_of("%s/programs", sweep->folder.text);
    for (size_t i = 0; i < sweep->pending.count; i++) {
        hd_workload *workload = hd_sweep_workload_of(sweep, sweep->pending.items[i]);
        if (hd_workload_is_source(workload) &&
            !hd_workload_compile(workload, programs.text, &sweep->interruption, error))
            return false;
    }
    for (size_t i = 0; i < sweep->pending.count; i++)
        hd_folder_forget(sweep->folder.text, sweep->keys[sweep->pending.items[i]]);
    return true;
}

static void print_end(const hd_table_counts *counts, const char *folder)
{
    int length = (int)strlen(folder) - (folder[strlen(folder) - 1] == '/');
    fprintf(stderr, "heddle: %s ok, %s failed", hd_figure_count(counts->ok).text,
            hd_figure_count(counts->failed).text);
    if (counts->pending)
        fprintf(stderr, ", %s left for the same command to do",
                hd_figure_count(counts->pending).text);
    fprintf(stderr,
            "\n  table   %.*s/results.csv, %.*s/results.h5\n"
            "  report  heddle report %s -o report.html\n",
            length, folder, length, folder, folder);
}

static int carry_out(hd_sweep *sweep, const request *r)
{
    hd_error error;
    int status = EXIT_SUCCESS;
    H5open(); /* once, and not in each supervisor */
    sweep->signals = hd_hold_signals();
    hd_progress_start(sweep);
    bool ok = !sweep->pending.count ||
              (r->slurm ? hd_sweep_run_on_slurm : hd_sweep_run_locally)(sweep, &error);
    hd_progress_clear(sweep);
    if (!ok)
        status = hd_complain(&error, EXIT_FAILURE);
    hd_table_counts counts = {0};
    if (!hd_sweep_write_table(sweep, &counts, &error))
        return hd_complain(&error, EXIT_FAILURE);
    print_end(&counts, r->output);
    return counts.ok == sweep->runs ? status : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    request r = {0};
    hd_error error;
    if (!parse(&r, argc, argv, &error))
        return hd_complain(&error, HD_EXIT_USAGE);
    if (r.help)
        return fputs(help, stdout) < 0 || fflush(stdout) != 0;
    hd_exit_if_json_runs_out();
    if (r.task)
        return hd_slurm_run_task(r.task, &error) ? EXIT_SUCCESS : hd_complain(&error, EXIT_FAILURE);
    hd_sweep sweep = {.jobs = (unsigned)r.jobs};
    bool ok = (!r.output || locate_folder(&sweep, r.output, &error)) &&
              hd_sweep_plan(&sweep, r.spec, &error) &&
              (r.dry_run ? list_points : prepare)(&sweep, &r, &error);
    int status = !ok         ? hd_complain(&error, EXIT_FAILURE)
                 : r.dry_run ? EXIT_SUCCESS
                             : carry_out(&sweep, &r);
    hd_sweep_free(&sweep);
    return sweep.interruption ? HD_EXIT_SIGNALLED + sweep.interruption : status;
}
