/* Samples gather in one chunk for each counter. A chunk of zeros is left out of the file, where it
 * reads as zeros. An open dataset takes tens of kilobytes of HDF5's memory, whose page faults would
 * be most of a short run's cost; so each is created as late as possible, and the last flush closes
 * it at once. */
#include "waveforms/hdf5/counters.h"

#include "base/bits.h"
#include "waveforms/hdf5/chunk.h"
#include "waveforms/hdf5/reply.h"

#include <string.h>

enum { CYCLE_CHUNK_SAMPLES = 1024 };

/* What the counters of one kind of component share. */
typedef struct {
    hsize_t instances;
    hid_t samples, totals; /* groups */
    hid_t chunked;         /* the samples' creation properties */
    hid_t model;           /* a dataset with no name, that the totals are copies of */
    bool model_is_blank;
} kind;

/* One counter of every instance. */
typedef struct {
    hd_chunk chunk;
    uint64_t *sums;
    kind *kind;
    const hd_counter *counter;
    hid_t samples, totals; /* 0 until they are first needed */
    bool has_totals;
    bool has_grown; /* in a full chunk, since its totals were written */
} series;

typedef struct {
    series *series;
    size_t instance;
} cell;

struct hd_counter_sets {
    const hd_objects *objects;
    hid_t samples, totals, cycle;
    hd_compressor *compressor;
    series *series;
    size_t series_count;
    cell *cells;
    size_t cell_count;
    uint64_t *planes; /* of all chunks, in one piece so that what stays zero costs no memory */

    hsize_t first; /* the sample that the chunks start at */
    size_t rows;   /* how many they hold */
    uint64_t cycles[HD_CHUNK_SAMPLES];
};

hd_counter_sets *hd_counter_sets_new(const hd_objects *objects, hid_t file)
{
    hd_counter_sets *sets = hd_zeroed(1, sizeof *sets);
    sets->objects = objects;
    sets->samples = hd_group_new(objects, file, "samples", HD_FEW_LINKS);
    sets->totals = hd_group_new(objects, file, "totals", HD_FEW_LINKS);
    sets->cycle =
        hd_table_new(objects, sets->samples, "cycle", H5T_NATIVE_UINT64, CYCLE_CHUNK_SAMPLES);
    hd_describe(objects, sets->cycle, "cycle", "The core cycle at which each interval ends");
    return sets;
}

/* ---- Declaring */

static kind *new_kind(hd_counter_sets *sets, const hd_counter_group *group)
{
    kind *k = hd_zeroed(1, sizeof *k);
    k->instances = group->instances;
    k->samples = hd_group_new(sets->objects, sets->samples, group->name, group->counter_count);
    k->totals = hd_group_new(sets->objects, sets->totals, group->name, group->counter_count);
    k->model = hd_row_new(sets->objects, k->totals, k->instances);
    k->chunked = H5Pcopy(sets->objects->dataset_properties);
    H5Pset_chunk(k->chunked, 2, (hsize_t[]){HD_CHUNK_SAMPLES, k->instances});
    H5Pset_shuffle(k->chunked);
    H5Pset_deflate(k->chunked, 1);
    return k;
}

static void declare_group(hd_counter_sets *sets, const hd_counter_group *group)
{
    kind *k = new_kind(sets, group);
    series *all = sets->series + sets->series_count;
    sets->series_count += group->counter_count;
    uint64_t *planes = sets->planes + sets->cell_count * HD_CHUNK_SAMPLES;
    size_t values = group->instances * HD_CHUNK_SAMPLES;
    for (size_t i = 0; i < group->counter_count; i++)
        all[i] = (series){.chunk = {(uint8_t *)(planes + i * values), values, 0},
                          .sums = hd_zeroed(group->instances, sizeof(uint64_t)),
                          .kind = k,
                          .counter = &group->counters[i]};
    for (size_t instance = 0; instance < group->instances; instance++)
        for (size_t i = 0; i < group->counter_count; i++)
            sets->cells[sets->cell_count++] = (cell){&all[i], instance};
}

void hd_counter_sets_declare(hd_counter_sets *sets, const hd_counter_group *groups,
                             size_t group_count)
{
    size_t counters = 0, cells = 0, widest = 0;
    for (size_t i = 0; i < group_count; i++) {
        counters += groups[i].counter_count;
        cells += groups[i].counter_count * groups[i].instances;
        widest = hd_max(widest, groups[i].instances);
    }
    sets->series = hd_zeroed(counters, sizeof(series));
    sets->cells = hd_zeroed(cells, sizeof(cell));
    sets->planes = hd_zeroed(cells * HD_CHUNK_SAMPLES, sizeof(uint64_t));
    sets->compressor = hd_compressor_new(widest);
    for (size_t i = 0; i < group_count; i++)
        if (groups[i].instances && groups[i].counter_count)
            declare_group(sets, &groups[i]);
}

/* ---- Writing */

/* Makes the dataset long enough for every sample so far. */
static void extend_samples(const hd_counter_sets *sets, series *s)
{
    const hsize_t extent[] = {sets->first + sets->rows, s->kind->instances};
    if (s->samples) {
        H5Dset_extent(s->samples, extent);
        return;
    }
    hid_t space = H5Screate_simple(2, extent, (hsize_t[]){H5S_UNLIMITED, extent[1]});
    s->samples = H5Dcreate2(s->kind->samples, s->counter->name, H5T_STD_U64LE, space, H5P_DEFAULT,
                            s->kind->chunked, H5P_DEFAULT);
    H5Sclose(space);
    hd_describe(sets->objects, s->samples, s->counter->unit, s->counter->help);
}

/* A chunk that is not full yet is written again later. */
static void write_chunk(const hd_counter_sets *sets, const series *s)
{
    size_t size;
    const void *packed =
        hd_chunk_compress(sets->compressor, &s->chunk, sets->rows * s->kind->instances, &size);
    H5Dwrite_chunk(s->samples, H5P_DEFAULT, 0, (hsize_t[]){sets->first, 0}, size, packed);
}

static void write_cycles(const hd_counter_sets *sets)
{
    if (sets->rows)
        hd_table_write(sets->objects, sets->cycle, H5T_NATIVE_UINT64, sets->first, sets->rows,
                       sets->cycles);
}

/* Copying a dataset takes a third of the time that creating one does. */
static void create_totals(series *s, bool is_blank)
{
    kind *k = s->kind;
    if (!is_blank || !k->model_is_blank)
        H5Dwrite(k->model, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, s->sums);
    k->model_is_blank = is_blank;
    H5Ocopy(k->model, ".", k->totals, s->counter->name, H5P_DEFAULT, H5P_DEFAULT);
    s->has_totals = true;
}

static void write_totals(series *s)
{
    bool has_grown = s->has_grown || s->chunk.planes;
    s->has_grown = false;
    if (!s->has_totals) {
        create_totals(s, !has_grown);
    } else if (has_grown) {
        if (!s->totals)
            s->totals = H5Dopen2(s->kind->totals, s->counter->name, H5P_DEFAULT);
        H5Dwrite(s->totals, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, s->sums);
    }
}

static void retire_full_chunks(hd_counter_sets *sets)
{
    write_cycles(sets);
    for (series *s = sets->series; s < sets->series + sets->series_count; s++) {
        if (s->chunk.planes) {
            extend_samples(sets, s);
            write_chunk(sets, s);
            s->has_grown = true;
            hd_chunk_clear(&s->chunk);
        }
    }
    sets->first += sets->rows;
    sets->rows = 0;
}

void hd_counter_sets_sample(hd_counter_sets *sets, uint64_t cycle, const char *changes,
                            size_t count)
{
    const size_t row = sets->rows++;
    sets->cycles[row] = cycle;
    for (size_t i = 0; i < count; i++) {
        hd_stats_change change;
        memcpy(&change, changes + i * sizeof change, sizeof change);
        const cell where = sets->cells[change.cell];
        series *s = where.series;
        size_t plane = change.upper ? sizeof change.amount : 0;
        s->sums[where.instance] += (uint64_t)change.amount << (8 * plane);
        hd_chunk_put(&s->chunk, row * s->kind->instances + where.instance, plane, change.amount);
    }
    if (sets->rows == HD_CHUNK_SAMPLES)
        retire_full_chunks(sets);
}

void hd_counter_sets_flush(hd_counter_sets *sets, bool is_last)
{
    write_cycles(sets);
    for (size_t i = 0; i < sets->series_count; i++) {
        series *s = &sets->series[i];
        extend_samples(sets, s);
        if (s->chunk.planes)
            write_chunk(sets, s);
        if (is_last)
            H5Dclose(s->samples);
    }
    /* Apart, since the code of either loop fills much of the host's cache. */
    for (size_t i = 0; i < sets->series_count; i++)
        write_totals(&sets->series[i]);
}
