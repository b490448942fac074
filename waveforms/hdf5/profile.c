#include "waveforms/hdf5/profile.h"

#include "base/bits.h"
#include "base/list.h"
#include "waveforms/hdf5/reply.h"

#include <stdlib.h>

enum { FEW_ROWS = 32, MANY_ROWS = 256, MOST_COLUMNS = 64 };

typedef struct {
    hid_t dataset, type;
    hsize_t settled; /* rows that will not change */
} table;

struct hd_profile_tables {
    const hd_objects *objects;
    table kernels, lines, bins, files;
    HD_LIST(hd_profile_record) running; /* whose names are no longer valid */
};

/* Every column takes 8 bytes. The first `texts` of them point at text, and the others count. */
static table table_new(const hd_objects *objects, hid_t group, const char *name,
                       const hd_counter *columns, size_t texts, hsize_t chunk_rows)
{
    _Static_assert(sizeof(const char *) == sizeof(uint64_t), "a row is an array of words");
    const char *units[MOST_COLUMNS], *helps[MOST_COLUMNS];
    hsize_t count = 0;
    for (; columns[count].name; count++) {
        units[count] = columns[count].unit;
        helps[count] = columns[count].help;
    }
    table t = {.type = H5Tcreate(H5T_COMPOUND, count * sizeof(uint64_t))};
    for (size_t i = 0; i < count; i++)
        H5Tinsert(t.type, columns[i].name, i * sizeof(uint64_t),
                  i < texts ? objects->text : H5T_NATIVE_UINT64);
    t.dataset = hd_table_new(objects, group, name, t.type, chunk_rows);
    hd_attribute_new_texts(objects, t.dataset, "unit", units, count);
    hd_attribute_new_texts(objects, t.dataset, "help", helps, count);
    return t;
}

hd_profile_tables *hd_profile_tables_new(const hd_objects *objects, hid_t file, uint64_t schedulers)
{
#define NAME(name, ...) #name,
    static const char *const reasons[] = {HD_STALL_REASONS(NAME)};
#undef NAME
    static const hd_counter kernels[] = {{"name", "text", "The kernel's mangled name"},
                                         HD_PROFILE_KERNEL_FIELDS(HD_ROW){0}};
    static const hd_counter lines[] = {HD_PROFILE_LINE_FIELDS(HD_ROW){0}};
    static const hd_counter bins[] = {HD_PROFILE_BIN_FIELDS(HD_ROW){0}};
    static const hd_counter files[] = {{"name", "text", "The module's name, or the file's path"},
                                       {"kind", "text", "ptx, cuda or sass"},
                                       {"text", "text", "The whole file, if it could be read"},
                                       {0}};
    _Static_assert(HD_COUNT(lines) <= MOST_COLUMNS, "the widest table fits");

    hid_t group = hd_group_new(objects, file, "profile", HD_FEW_LINKS);
    hd_attribute_new(group, "schedulers", H5T_NATIVE_UINT64, objects->scalar, &schedulers);
    hd_attribute_new_texts(objects, group, "reasons", reasons, HD_COUNT(reasons));
    hd_profile_tables *tables = hd_zeroed(1, sizeof *tables);
    tables->objects = objects;
    tables->kernels = table_new(objects, group, "kernels", kernels, 1, FEW_ROWS);
    tables->lines = table_new(objects, group, "lines", lines, 0, MANY_ROWS);
    tables->bins = table_new(objects, group, "latencies", bins, 0, MANY_ROWS);
    tables->files = table_new(objects, group, "files", files, 3, FEW_ROWS);
    H5Gclose(group);
    return tables;
}

/* Returns the row after those written. */
static hsize_t put(const hd_profile_tables *tables, const table *t, hsize_t first, size_t count,
                   const void *rows)
{
    if (count)
        hd_table_write(tables->objects, t->dataset, t->type, first, count, rows);
    return first + count;
}

void hd_profile_tables_set_file(hd_profile_tables *tables, uint64_t row,
                                const hd_profile_file *file)
{
    put(tables, &tables->files, row, 1, file);
}

static void free_rows(const hd_profile_record *record)
{
    free((void *)record->lines);
    free((void *)record->bins);
}

static void forget_launch(hd_profile_tables *tables, uint64_t launch)
{
    size_t kept = 0;
    for (size_t i = 0; i < tables->running.count; i++) {
        if (tables->running.items[i].kernel.launch == launch)
            free_rows(&tables->running.items[i]);
        else
            tables->running.items[kept++] = tables->running.items[i];
    }
    tables->running.count = kept;
}

void hd_profile_tables_set_launch(hd_profile_tables *tables, const hd_profile_record *record)
{
    table *lines = &tables->lines, *bins = &tables->bins;
    put(tables, &tables->kernels, record->kernel.launch, 1, &record->kernel);
    forget_launch(tables, record->kernel.launch);
    if (record->kernel.ended) {
        lines->settled = put(tables, lines, lines->settled, record->line_count, record->lines);
        bins->settled = put(tables, bins, bins->settled, record->bin_count, record->bins);
        free_rows(record);
    } else if (!hd_list_push(&tables->running, *record)) {
        hd_allocated(NULL);
    }
}

/* A launch only ever gains rows, so these cover all that an earlier flush wrote. */
void hd_profile_tables_flush(hd_profile_tables *tables)
{
    hsize_t line = tables->lines.settled, bin = tables->bins.settled;
    for (size_t i = 0; i < tables->running.count; i++) {
        const hd_profile_record *record = &tables->running.items[i];
        line = put(tables, &tables->lines, line, record->line_count, record->lines);
        bin = put(tables, &tables->bins, bin, record->bin_count, record->bins);
    }
}
