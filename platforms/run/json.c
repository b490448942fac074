/* The file that --json asks for. docs/running.md describes it; its names are frozen. */
#include "platforms/gpu/area.h"
#include "platforms/run/output.h"
#include "platforms/run/results.h"
#include "waveforms/json_text.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1, PRECISION = JSON_REAL_PRECISION(6) };

/* Jansson's "_new" calls take a NULL for either side, free the rest, and fail. */
static json_t *keep_if(bool ok, json_t *json)
{
    if (ok)
        return json;
    json_decref(json);
    return NULL;
}

static bool put(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new(object, key, value) == 0;
}

static bool put_count(json_t *object, const char *key, uint64_t count)
{
    return put(object, key, json_integer((json_int_t)count));
}

static bool put_ratio(json_t *object, const char *key, uint64_t part, uint64_t whole)
{
    return put(object, key, json_real(hd_ratio(part, whole)));
}

static bool put_cost(json_t *object, const hd_results *results, const hd_tally *t)
{
    double seconds = hd_tally_seconds(results->gpu, t),
           joules = hd_tally_joules(t, &results->total);
    return put(object, "estimated", json_boolean(t->estimated)) &&
           put(object, "seconds", json_real(seconds)) &&
           put(object, "energy_joules", json_real(joules)) &&
           put(object, "power_watts", json_real(t->cycles ? joules / seconds : 0));
}

/* What kernels and streams have alike. */
static bool put_tally(json_t *object, const hd_results *results, const hd_tally *t)
{
#define PUT(field) put_count(object, #field, t->field)
    return PUT(cycles) && PUT(ctas_completed) && PUT(warp_instructions) &&
           PUT(thread_instructions) && put_ratio(object, "ipc", t->warp_instructions, t->cycles) &&
           put_ratio(object, "achieved_occupancy", t->warp_cycles,
                     hd_warp_capacity(results->gpu, t->kernel_cycles)) &&
           PUT(l1_accesses) && PUT(l1_hits) && PUT(l2_accesses) && PUT(l2_hits) &&
           PUT(dram_reads) && PUT(dram_writes) &&
           put_ratio(object, "partition_parallelism", t->l2_accesses, t->cycles) &&
           put_cost(object, results, t);
#undef PUT
}

static json_t *kernel_json(const hd_results *results, const hd_kernel_result *result)
{
    const hd_kernel_record *record = &result->record;
    json_t *kernel = json_object();
    bool ok = put(kernel, "name", hd_json_text(record->name)) &&
              put_count(kernel, "stream", record->stream) &&
              (record->parent == record->launch || put_count(kernel, "parent", record->parent)) &&
              put_count(kernel, "queued_cycle", record->queued_cycle) &&
              put_count(kernel, "start_cycle", record->start_cycle) &&
              put_count(kernel, "end_cycle", record->end_cycle) &&
              put_count(kernel, "registers", record->registers) &&
              put(kernel, "registers_estimated", json_boolean(record->registers_estimated)) &&
              put(kernel, "skipped", json_boolean(record->skipped)) &&
              put_tally(kernel, results, &result->tally);
    return keep_if(ok, kernel);
}

static json_t *stream_json(const hd_results *results, size_t number)
{
    const hd_tally *tally = &results->streams.items[number];
    json_t *stream = json_object();
    bool ok = put_count(stream, "stream", number) &&
              put_count(stream, "launches", tally->launches) && put_tally(stream, results, tally);
    return keep_if(ok, stream);
}

static json_t *streams_json(const hd_results *results)
{
    json_t *streams = json_array();
    bool ok = true;
    for (size_t i = 0; ok && i < results->streams.count; i++)
        ok = !results->streams.items[i].launches ||
             json_array_append_new(streams, stream_json(results, i)) == 0;
    return keep_if(ok, streams);
}

static json_t *counters_json(const hd_gpu *gpu)
{
    size_t count;
    const hd_counter_group *groups = hd_gpu_counter_groups(gpu, &count);
    json_t *counters = json_object();
    bool ok = true;
    for (size_t g = 0; g < count; g++) {
        for (size_t c = 0; ok && c < groups[g].counter_count; c++) {
            char name[128];
            snprintf(name, sizeof name, "%s.%s", groups[g].name, groups[g].counters[c].name);
            ok = put_count(counters, name, hd_counter_total(&groups[g], c));
        }
    }
    return keep_if(ok, counters);
}

/* All but the kernels. */
static json_t *results_json(const hd_results *results)
{
    json_t *root = json_object();
    bool ok = put_count(root, "format_version", FORMAT_VERSION) &&
              put_count(root, "cycles", hd_gpu_cycles(results->gpu)) &&
              put_count(root, "warp_instructions", results->warp_instructions) &&
              put_count(root, "thread_instructions", results->thread_instructions) &&
              put(root, "stop_reason", json_string(hd_gpu_stop_reason(results->gpu))) &&
              put_cost(root, results, &results->total) &&
              put(root, "area_mm2", json_real(hd_area_of(hd_gpu_config(results->gpu)))) &&
              put(root, "host",
                  json_pack("{sf sf sf si sI}", "seconds", results->seconds, "program_seconds",
                            results->program_seconds, "parallel_seconds",
                            hd_gpu_parallel_seconds(results->gpu), "threads",
                            (int)hd_gpu_threads(results->gpu), "ticks",
                            (json_int_t)hd_gpu_ticks(results->gpu))) &&
              put(root, "streams", streams_json(results)) &&
              put(root, "counters", counters_json(results->gpu));
    return keep_if(ok, root);
}

/* One at a time, a line each: as one tree, a launch would take 5 KB of memory. */
static bool dump_kernels(const hd_results *results, FILE *file)
{
    bool ok = fputs(",\n  \"kernels\": [", file) != EOF;
    for (size_t i = 0; ok && i < results->kernels.count; i++) {
        json_t *kernel = kernel_json(results, &results->kernels.items[i]);
        char *line = json_dumps(kernel, PRECISION);
        ok = line && fprintf(file, "%s\n    %s", i ? "," : "", line) >= 0;
        free(line);
        json_decref(kernel);
    }
    return ok && fputs("\n  ]\n}\n", file) != EOF;
}

static bool dump(const hd_results *results, const char *head, const char *path)
{
    /* Opening standard output anew would empty the file that the program has printed to. */
    FILE *file = hd_output_is_stdout(path) ? stdout : fopen(path, "we");
    if (!file)
        return false;
    bool ok = fwrite(head, strlen(head) - strlen("\n}"), 1, file) && dump_kernels(results, file);
    return (file == stdout ? fflush(file) : fclose(file)) == 0 && ok;
}

bool hd_results_write_json(const hd_results *results, const char *path, hd_error *error)
{
    json_t *root = results_json(results);
    char *head = json_dumps(root, JSON_INDENT(2) | PRECISION);
    json_decref(root);
    if (!head)
        return hd_fail_no_memory(error);
    bool ok = dump(results, head, path) ||
              hd_fail(error, HD_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    free(head);
    return ok;
}
