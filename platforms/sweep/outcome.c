/* What a run left behind, boiled down to a row of the table. */
#include "platforms/report/analysis.h"
#include "platforms/report/reader.h"
#include "platforms/run/output.h"
#include "platforms/sweep/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

enum { LONGEST_CAUSE = 500 };

/* ---- Figures. A script may start several CUDA programs, whose figures add up. */

typedef struct {
    json_t *result;
    json_t *counters;
    json_t *limits; /* {bottleneck: cycles of the kernels that have it} */
    size_t launches, skipped;
} totals;

static void add_real(json_t *sums, const json_t *from, const char *name)
{
    if (json_object_get(from, name))
        json_object_set_new(sums, name,
                            json_real(hd_model_number(sums, name) + hd_model_number(from, name)));
}

static void add_count(json_t *sums, const char *name, json_int_t amount)
{
    json_object_set_new(sums, name, json_integer(hd_model_integer(sums, name) + amount));
}

static bool add_json(totals *t, const char *path, hd_error *error)
{
    json_t *run = json_load_file(path, 0, NULL), *counters = json_object_get(run, "counters");
    if (!run)
        return hd_fail(error, HD_ERROR_IO, "the run wrote no JSON results");
    add_count(t->result, "cycles", hd_model_integer(run, "cycles"));
    add_count(t->result, "warp_instructions", hd_model_integer(run, "warp_instructions"));
    EACH_ROW(json_object_get(run, "kernels"), kernel) {
        add_count(t->result, "kernel_cycles", hd_model_integer(kernel, "cycles"));
        t->skipped += json_is_true(json_object_get(kernel, "skipped"));
        t->launches++;
    }
    add_real(t->result, run, "seconds");
    add_real(t->result, run, "energy_joules");
    hd_model_copy(t->result, run, "area_mm2");
    if (json_is_true(json_object_get(run, "estimated")))
        hd_model_copy(t->result, run, "estimated");
    if (!json_object_get(t->result, "stop_reason") ||
        strcmp(hd_model_text(run, "stop_reason"), "finished") != 0)
        hd_model_copy(t->result, run, "stop_reason");
    hd_model_add_columns(t->counters, counters, counters);
    json_decref(run);
    return true;
}

static bool add_bottlenecks(const totals *t, const char *path, hd_error *error)
{
    json_t *run = hd_read_kernels(path, error);
    if (!run)
        return false;
    EACH_ROW(json_object_get(run, "kernels"), kernel) {
        hd_measure(run, kernel);
        hd_find_bottleneck(run, kernel);
        hd_model_add(t->limits, hd_model_text(kernel, "limit"),
                     hd_model_integer(json_object_get(kernel, "sums"), "cycles"));
    }
    json_decref(run);
    return true;
}

static void put_ratio(json_t *result, const char *name, double part, double whole)
{
    if (whole > 0)
        json_object_set_new(result, name, json_real(part / whole));
}

static void derive(const totals *t)
{
    json_t *r = t->result;
    const json_t *c = t->counters;
    put_ratio(r, "power_watts", hd_model_number(r, "energy_joules"), hd_model_number(r, "seconds"));
    put_ratio(r, "ipc", hd_model_number(c, "sm.warp_instructions"), hd_model_number(r, "cycles"));
    put_ratio(r, "l1_hit_rate", hd_model_number(c, "l1.hits"), hd_model_number(c, "l1.accesses"));
    put_ratio(r, "l2_hit_rate", hd_model_number(c, "l2.hits"), hd_model_number(c, "l2.accesses"));
    add_count(r, "dram_bytes", (json_int_t)hd_dram_bytes(c));
    const char *worst = "";
    EACH_COLUMN(t->limits, limit)
        if (!*worst || hd_model_integer(t->limits, limit) > hd_model_integer(t->limits, worst))
            worst = limit;
    json_object_set_new(r, "bottleneck", json_string(worst));
}

bool hd_outcome_add_figures(const char *scratch, json_t *result, hd_error *error)
{
    totals t = {.result = result, .counters = json_object(), .limits = json_object()};
    bool ok = true, more = true;
    for (unsigned number = 0; ok && more; number++) {
        char *json = hd_output_numbered(hd_path_of("%s/run.json", scratch).text, number);
        char *stats = hd_output_numbered(hd_path_of("%s/stats.h5", scratch).text, number);
        ok = (json && stats) || hd_fail_no_memory(error);
        more = ok && (number == 0 || hd_path_exists(json));
        if (more)
            ok = add_json(&t, json, error) && add_bottlenecks(&t, stats, error);
        free(json);
        free(stats);
    }
    derive(&t);
    json_decref(t.counters);
    json_decref(t.limits);
    return ok && (!t.skipped || t.skipped < t.launches ||
                  hd_fail(error, HD_ERROR_INPUT,
                          "the filter chose none of its %zu launches; its stderr.txt lists them",
                          t.launches));
}

/* ---- Causes */

typedef struct {
    char error[LONGEST_CAUSE]; /* Heddle's first */
    char last[LONGEST_CAUSE];  /* the program's last words before it */
} log_lines;

static void scan_log(const char *path, log_lines *found)
{
    static const char error_mark[] = "heddle: error: ", summary_mark[] = "Heddle on ";
    FILE *file = fopen(path, "re");
    bool in_summary = false;
    for (char line[LONGEST_CAUSE]; file && fgets(line, sizeof line, file);) {
        line[strcspn(line, "\r\n")] = '\0';
        in_summary = strncmp(line, summary_mark, strlen(summary_mark)) == 0 ||
                     (in_summary && (!*line || *line == ' '));
        if (strncmp(line, error_mark, strlen(error_mark)) == 0) {
            snprintf(found->error, sizeof found->error, "%s", line + strlen(error_mark));
            break;
        }
        if (*line && !in_summary && strncmp(line, "heddle: ", strlen("heddle: ")) != 0)
            snprintf(found->last, sizeof found->last, "%s", line);
    }
    if (file)
        fclose(file);
}

json_t *hd_outcome_cause(const char *scratch, int status)
{
    log_lines found = {0};
    scan_log(hd_path_of("%s/stderr.txt", scratch).text, &found);
    if (!*found.last)
        scan_log(hd_path_of("%s/stdout.txt", scratch).text, &found);
    hd_error cause;
    if (WIFSIGNALED(status))
        hd_error_set(&cause, HD_ERROR_INPUT, "killed by signal %d (%s)", WTERMSIG(status),
                     strsignal(WTERMSIG(status)));
    else
        hd_error_set(&cause, HD_ERROR_INPUT, "exit status %d", WEXITSTATUS(status));
    if (*found.last)
        hd_error_append(&cause, ", after \"%s\"", found.last);
    if (*found.error)
        hd_error_append(&cause, ": %s", found.error);
    return hd_model_string(cause.message, strlen(cause.message));
}
