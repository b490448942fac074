/* `heddle report`. It is a program of its own, so that `heddle run` does not load HDF5. */
#include "platforms/config/file.h"
#include "platforms/report/analysis.h"
#include "platforms/report/program.h"
#include "platforms/report/reader.h"
#include "platforms/report/sweep.h"
#include "platforms/report/writers.h"
#include "platforms/run/output.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: heddle report [OPTIONS] RUN.h5 [LATER.h5]\n"
    "       heddle report [-o F] SWEEP_DIR\n\n"
    "Says where the cycles of a run went, from the file that `heddle run --stats` wrote; with\n"
    "--profile there, down to the line. Given two runs, it says what changed. The run may still\n"
    "be going. Without -o or --csv it prints a summary.\n\n"
    "Of a sweep it shows the Pareto front, each parameter's effect, and the bottlenecks.\n\n"
    "  -o, --output F    write one HTML page that needs no other file and no network\n"
    "  --csv F           write a table as CSV\n"
    "  --table T         which one: kernels (default), launches or lines\n"
    "  -h, --help        show this text\n\n"
    "F may be - for standard output.\n";

enum { OPTION_CSV = 256, OPTION_TABLE };

typedef struct {
    const char *html, *csv, *table;
    char **runs;
    int run_count;
    bool help;
} request;

static bool check_usage(const request *r, hd_error *error)
{
    if (r->run_count < 1 || r->run_count > 2)
        return hd_fail(error, HD_ERROR_INPUT,
                       "expected one statistics file, or two to compare, as in `heddle report "
                       "run.h5 -o report.html`");
    if (r->table && !hd_csv_writer(r->table))
        return hd_fail(error, HD_ERROR_INPUT, "--table %s: expected kernels, launches or lines",
                       r->table);
    if (r->table && !r->csv)
        return hd_fail(error, HD_ERROR_INPUT, "--table needs --csv FILE");
    return true;
}

static bool parse(request *r, int argc, char **argv, hd_error *error)
{
    static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                            {"csv", required_argument, NULL, OPTION_CSV},
                                            {"table", required_argument, NULL, OPTION_TABLE},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        switch (option) {
        case 'o':
            r->html = optarg;
            break;
        case OPTION_CSV:
            r->csv = optarg;
            break;
        case OPTION_TABLE:
            r->table = optarg;
            break;
        case 'h':
            r->help = true;
            return true;
        default:
            hd_explain_option(option, argv, error);
            return false;
        }
    }
    r->runs = argv + optind;
    r->run_count = argc - optind;
    return check_usage(r, error);
}

static bool is_stdout(const char *path)
{
    return strcmp(path, "-") == 0;
}

static bool check_output(const request *r, const char *path, char resolved[PATH_MAX],
                         hd_error *error)
{
    snprintf(resolved, PATH_MAX, "%s", path ? path : "");
    if (!path || is_stdout(path))
        return true;
    for (int i = 0; i < r->run_count; i++)
        if (hd_file_same(path, r->runs[i]))
            return hd_fail(error, HD_ERROR_INPUT,
                           "the report would overwrite %s, which it reads; choose another name",
                           r->runs[i]);
    if (hd_file_has_extension(path, ".h5"))
        return hd_fail(error, HD_ERROR_INPUT,
                       "%s looks like a statistics file; give the report a name such as "
                       "report.html or report.csv",
                       path);
    return hd_output_resolve(path, resolved, error);
}

static bool check_outputs(const request *r, hd_error *error)
{
    char html[PATH_MAX], csv[PATH_MAX];
    if (!check_output(r, r->html, html, error) || !check_output(r, r->csv, csv, error))
        return false;
    return !r->html || !r->csv || (strcmp(html, csv) != 0 && !hd_file_same(html, csv)) ||
           hd_fail(error, HD_ERROR_INPUT, "-o and --csv both name %s", r->csv);
}

static bool read_runs(const request *r, json_t *report, hd_error *error)
{
    json_t *runs = hd_model_array(report, "runs");
    for (int i = 0; i < r->run_count; i++) {
        json_t *run = hd_read_run(r->runs[i], r->html, error);
        if (!run)
            return false;
        json_array_append_new(runs, run);
        if (r->table && strcasecmp(r->table, "lines") == 0 && !json_object_get(run, "reasons"))
            return hd_fail(error, HD_ERROR_INPUT,
                           "%s has no lines; run again with `heddle run --profile --stats FILE.h5`",
                           r->runs[i]);
        hd_analyse(run);
    }
    if (r->run_count == 2)
        json_object_set_new(report, "changes",
                            hd_compare(json_array_get(runs, 0), json_array_get(runs, 1)));
    return true;
}

static bool write_to(const char *path, hd_writer *write, const json_t *report, hd_error *error)
{
    FILE *out = is_stdout(path) ? stdout : fopen(path, "w");
    if (out) {
        write(out, report);
        bool is_whole = !ferror(out);
        if (fclose(out) == 0 && is_whole)
            return true;
    }
    return hd_fail(error, HD_ERROR_IO, "cannot write %s: %s",
                   is_stdout(path) ? "to standard output" : path, strerror(errno));
}

static bool write_all(const request *r, const json_t *report, hd_error *error)
{
    if (!r->html && !r->csv)
        return write_to("-", hd_write_text, report, error);
    if (r->html && !hd_html_has_charts())
        fputs("heddle: warning: the page has no roofline or time series, because Heddle was built "
              "without dygraphs; install libjs-dygraphs and build again\n",
              stderr);
    return (!r->html || write_to(r->html, hd_write_html, report, error)) &&
           (!r->csv ||
            write_to(r->csv, hd_csv_writer(r->table ? r->table : "kernels"), report, error));
}

static bool report_on_sweep(const request *r, hd_error *error)
{
    if (r->run_count > 1 || r->csv)
        return hd_fail(error, HD_ERROR_INPUT,
                       "a sweep's report takes one sweep and no --csv: its table is results.csv");
    json_t *sweep = hd_read_sweep(r->runs[0], error);
    if (!sweep)
        return false;
    hd_analyse_sweep(sweep);
    bool ok = write_to(r->html ? r->html : "-", r->html ? hd_write_sweep_html : hd_write_sweep_text,
                       sweep, error);
    json_decref(sweep);
    return ok;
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
    json_t *report = json_object();
    bool ok = check_outputs(&r, &error) &&
              (hd_is_sweep(r.runs[0]) || hd_is_sweep(r.runs[r.run_count - 1])
                   ? report_on_sweep(&r, &error)
                   : read_runs(&r, report, &error) && write_all(&r, report, &error));
    json_decref(report);
    return ok ? EXIT_SUCCESS : hd_complain(&error, EXIT_FAILURE);
}
