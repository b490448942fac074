/* The samples, merged into as many bins as a page can hold: series {cycle [bin], totals {counter:
 * [bin]}, instances {counter: [bin: [instance], or 0 if all are]}}. They also give the counters of
 * a kernel that has not ended, and so has no row of its own yet. */
#include "platforms/report/reader.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

enum {
    PATH_SIZE = 256,
    BLOCK_SAMPLES = 256,
    MOST_BINS = 4096,
    MOST_CELLS = 400000, /* in one heat map */
    MOST_INSTANCES = 1 << 18,
};

/* The counters that the page shows for each instance. */
static const char *const mapped[] = {"sm.warp_instructions", "sm.warp_cycles", "sm.requests",
                                     "l2.accesses",          "l2.misses",      "dram.busy"};

typedef struct {
    hid_t file;
    uint64_t *cycle;
    size_t count;
} samples;

/* Bin i has the samples from edges[i] up to edges[i + 1]. */
typedef struct {
    size_t *edges, count;
} bins;

typedef struct {
    uint64_t *values; /* [bin][instance] */
    size_t instances;
} grid;

static bool read_cycles(samples *s)
{
    hid_t dataset = H5Dopen2(s->file, "/samples/cycle", H5P_DEFAULT), space = H5Dget_space(dataset);
    hssize_t count = H5Sget_simple_extent_npoints(space);
    s->count = count > 0 ? (size_t)count : 0;
    s->cycle = calloc(s->count + 1, sizeof *s->cycle);
    bool ok = count >= 0 && s->cycle &&
              H5Dread(dataset, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, s->cycle) >= 0;
    H5Sclose(space);
    H5Dclose(dataset);
    return ok;
}

static uint64_t start_of(const samples *s, size_t sample)
{
    return sample ? s->cycle[sample - 1] : 0;
}

/* The first sample that ends after `cycle`. */
static size_t sample_at(const samples *s, uint64_t cycle)
{
    size_t low = 0, high = s->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (s->cycle[middle] <= cycle)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool fill_grid(const grid *g, hid_t dataset, hid_t space, const bins *b, size_t rows)
{
    uint64_t *block = calloc(BLOCK_SAMPLES * g->instances, sizeof *block);
    size_t end = hd_min(rows, b->edges[b->count]), bin = 0;
    bool ok = block;
    for (size_t first = b->edges[0]; ok && first < end; first += BLOCK_SAMPLES) {
        hsize_t start[] = {first, 0}, shape[] = {hd_min(BLOCK_SAMPLES, end - first), g->instances};
        hid_t memory = H5Screate_simple(2, shape, NULL);
        ok = H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, shape, NULL) >= 0 &&
             H5Dread(dataset, H5T_NATIVE_UINT64, memory, space, H5P_DEFAULT, block) >= 0;
        H5Sclose(memory);
        for (size_t row = 0; ok && row < shape[0]; row++) {
            bin += first + row >= b->edges[bin + 1];
            for (size_t i = 0; i < g->instances; i++)
                g->values[bin * g->instances + i] += block[row * g->instances + i];
        }
    }
    free(block);
    return ok;
}

static void path_of(const char *counter, char path[PATH_SIZE])
{
    int kind = (int)strcspn(counter, ".");
    snprintf(path, PATH_SIZE, "/samples/%.*s/%s", kind, counter,
             counter + kind + (counter[kind] == '.'));
}

static void describe_counters(hid_t file, json_t *counters)
{
    EACH_COLUMN(counters, counter) {
        char path[PATH_SIZE];
        path_of(counter, path);
        json_t *about = json_object_get(counters, counter);
        json_object_set_new(about, "unit", hd_read_text(file, path, "unit"));
        json_object_set_new(about, "help", hd_read_text(file, path, "help"));
    }
}

/* Free the grid's values, whatever the result. */
static bool read_grid(const samples *s, const char *counter, const bins *b, grid *g,
                      hd_error *error)
{
    char path[PATH_SIZE];
    path_of(counter, path);
    hid_t dataset = H5Dopen2(s->file, path, H5P_DEFAULT), space = H5Dget_space(dataset);
    hsize_t shape[2] = {0, 0};
    bool ok = H5Sget_simple_extent_ndims(space) == 2 &&
              H5Sget_simple_extent_dims(space, shape, NULL) == 2 && shape[1] <= MOST_INSTANCES;
    *g = (grid){ok ? calloc(b->count * shape[1] + 1, sizeof *g->values) : NULL, shape[1]};
    ok = g->values && (!g->instances || fill_grid(g, dataset, space, b, shape[0]));
    H5Sclose(space);
    H5Dclose(dataset);
    return ok || hd_fail_damaged(error, path);
}

static json_int_t total_of(const grid *g, size_t bin)
{
    uint64_t total = 0;
    for (size_t i = 0; i < g->instances; i++)
        total += g->values[bin * g->instances + i];
    return (json_int_t)total;
}

/* ---- What is still running */

static bool read_total(const samples *s, const char *counter, size_t first, size_t end,
                       json_int_t *total, hd_error *error)
{
    grid g;
    bool ok = read_grid(s, counter, &(bins){(size_t[]){first, end}, 1}, &g, error);
    *total = ok ? total_of(&g, 0) : 0;
    free(g.values);
    return ok;
}

/* Finds the last unbroken run of samples with a warp on some SM, after every kernel that ended. */
static bool find_unfinished(const samples *s, const json_t *run, size_t *first, hd_error *error)
{
    uint64_t last_end = 0;
    EACH_ROW(json_object_get(run, "launches"), launch)
        last_end = hd_max(last_end, (uint64_t)hd_model_integer(launch, "end_cycle"));
    for (*first = s->count; *first && start_of(s, *first - 1) >= last_end;) {
        size_t edges[BLOCK_SAMPLES + 1], count = hd_min(BLOCK_SAMPLES, *first);
        for (size_t i = 0; i <= count; i++)
            edges[i] = *first - count + i;
        grid g;
        bool ok = read_grid(s, "sm.active_cycles", &(bins){edges, count}, &g, error);
        for (; ok && count && total_of(&g, count - 1) && start_of(s, *first - 1) >= last_end;
             count--)
            --*first;
        free(g.values);
        if (!ok || count)
            return ok;
    }
    return true;
}

static bool read_unfinished(const hd_reader *reader, const samples *s, size_t first,
                            hd_error *error)
{
    json_t *kernel = hd_reader_unfinished(reader), *sums = json_object_get(kernel, "sums");
    EACH_COLUMN(json_object_get(reader->run, "counters"), counter) {
        json_int_t total;
        if (!read_total(s, counter, first, s->count, &total, error))
            return false;
        hd_model_add(sums, counter, total);
    }
    json_int_t cycles = (json_int_t)(start_of(s, s->count) - start_of(s, first));
    hd_model_add(sums, "cycles", cycles);
    hd_model_add(sums, "running_cycles", cycles);
    hd_model_add(sums, "warp_instructions", hd_model_integer(sums, "sm.warp_instructions"));
    hd_model_add(sums, "thread_instructions", hd_model_integer(sums, "sm.thread_instructions"));
    return true;
}

/* ---- Series */

/* Copies often take most of a run, so the samples in which a kernel ran get most of the bins. */
static bool choose_bins(const samples *s, const json_t *run, size_t unfinished, bins *b)
{
    double sms = hd_model_parameter(run, "gpu.clusters") * hd_model_parameter(run, "cluster.sms");
    double most = sms * MOST_BINS > MOST_CELLS ? MOST_CELLS / sms : MOST_BINS;
    int *kernels = calloc(s->count + 2, sizeof *kernels);
    b->edges = calloc(s->count + 1, sizeof *b->edges);
    if (!kernels || !b->edges) {
        free(kernels);
        return false;
    }
    kernels[unfinished]++;
    EACH_ROW(json_object_get(run, "launches"), launch) {
        kernels[sample_at(s, (uint64_t)hd_model_integer(launch, "start_cycle"))]++;
        kernels[sample_at(s, (uint64_t)hd_model_integer(launch, "end_cycle")) + 1]--;
    }
    size_t busy = 0;
    for (size_t i = 0; i < s->count; i++) {
        busy += kernels[i] > 0;
        kernels[i + 1] += kernels[i];
    }
    double filled = 0;
    for (size_t i = 0; i < s->count; i++) {
        filled += kernels[i] > 0 ? hd_share(0.75 * most, (double)busy)
                                 : hd_share(0.25 * most, (double)(s->count - busy));
        if (filled >= 1 || (double)s->count <= most || i + 1 == s->count) {
            b->edges[++b->count] = i + 1;
            filled = 0;
        }
    }
    free(kernels);
    return true;
}

static json_t *map_of(const grid *g, size_t bin_count)
{
    json_t *map = json_array();
    for (size_t bin = 0; bin < bin_count; bin++) {
        json_t *column = total_of(g, bin) ? json_array() : json_integer(0);
        for (size_t i = 0; json_is_array(column) && i < g->instances; i++)
            json_array_append_new(column,
                                  json_integer((json_int_t)g->values[bin * g->instances + i]));
        json_array_append_new(map, column);
    }
    return map;
}

static void add_series(json_t *series, const char *counter, const grid *g, size_t bin_count)
{
    json_t *totals = hd_model_array(hd_model_object(series, "totals"), counter);
    for (size_t bin = 0; bin < bin_count; bin++)
        json_array_append_new(totals, json_integer(total_of(g, bin)));
    hd_model_add(hd_model_object(series, "widths"), counter, (json_int_t)g->instances);
    for (size_t i = 0; i < HD_COUNT(mapped); i++)
        if (strcmp(counter, mapped[i]) == 0)
            json_object_set_new(hd_model_object(series, "instances"), counter,
                                map_of(g, bin_count));
}

static bool read_series(const samples *s, json_t *run, size_t unfinished, hd_error *error)
{
    bins b = {0};
    bool ok = choose_bins(s, run, unfinished, &b) || hd_fail_no_memory(error);
    json_t *series = hd_model_object(run, "series"), *cycle = hd_model_array(series, "cycle");
    hd_model_add(series, "samples", (json_int_t)s->count);
    for (size_t bin = 0; bin < b.count; bin++)
        json_array_append_new(cycle, json_integer((json_int_t)start_of(s, b.edges[bin + 1])));
    EACH_COLUMN(json_object_get(run, "counters"), counter) {
        grid g = {0};
        if ((ok = ok && read_grid(s, counter, &b, &g, error)))
            add_series(series, counter, &g, b.count);
        free(g.values);
    }
    free(b.edges);
    return ok;
}

bool hd_read_samples(const hd_reader *reader, bool with_series, hd_error *error)
{
    samples s = {.file = reader->file};
    json_t *run = reader->run;
    const char *reason = hd_model_text(run, "stop_reason");
    bool is_timed = strcmp(hd_model_text(run, "mode"), "functional") != 0;
    bool ok = read_cycles(&s) || hd_fail_damaged(error, "/samples/cycle");
    size_t unfinished = s.count;
    describe_counters(s.file, json_object_get(run, "counters"));
    if (ok)
        hd_model_add(run, "cycles", (json_int_t)start_of(&s, s.count));
    if (ok && is_timed && (strcmp(reason, "running") == 0 || strcmp(reason, "killed") == 0))
        ok = find_unfinished(&s, run, &unfinished, error) &&
             (unfinished == s.count || read_unfinished(reader, &s, unfinished, error));
    if (ok && is_timed && with_series && s.count)
        ok = read_series(&s, run, unfinished, error);
    free(s.cycle);
    return ok;
}
