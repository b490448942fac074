#include "waveforms/hdf5/kernels.h"

#include "base/bits.h"
#include "waveforms/hdf5/reply.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_ROWS = 32, SHARE_CHUNK_ROWS = 16, MOST_PENDING = 256 };

static hid_t record_type(const hd_objects *objects)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, sizeof(hd_kernel_record));
    H5Tinsert(type, "name", offsetof(hd_kernel_record, name), objects->text);
#define INSERT(name, ...) \
    H5Tinsert(type, #name, offsetof(hd_kernel_record, name), H5T_NATIVE_UINT64);
    HD_KERNEL_FIELDS(INSERT)
#undef INSERT
    return type;
}

static void describe_columns(const hd_objects *objects, hid_t table)
{
#define UNIT(name, unit, help) unit,
#define HELP(name, unit, help) help,
    const char *const units[] = {"text", HD_KERNEL_FIELDS(UNIT)};
    const char *const helps[] = {"The kernel's mangled name", HD_KERNEL_FIELDS(HELP)};
#undef UNIT
#undef HELP
    hd_attribute_new_texts(objects, table, "unit", units, HD_COUNT(units));
    hd_attribute_new_texts(objects, table, "help", helps, HD_COUNT(helps));
}

static hid_t share_type(const hd_counter_group *groups, size_t group_count, size_t counter_count)
{
    hid_t type = H5Tcreate(H5T_COMPOUND, counter_count * sizeof(uint64_t));
    size_t offset = 0;
    for (const hd_counter_group *group = groups; group < groups + group_count; group++) {
        for (size_t i = 0; i < group->counter_count; i++, offset += sizeof(uint64_t)) {
            char name[256];
            snprintf(name, sizeof name, "%s.%s", group->name, group->counters[i].name);
            H5Tinsert(type, name, offset, H5T_NATIVE_UINT64);
        }
    }
    return type;
}

hd_kernel_tables hd_kernel_tables_new(const hd_objects *objects, hid_t file,
                                      const hd_counter_group *groups, size_t group_count)
{
    hd_kernel_tables tables = {.objects = objects, .record_type = record_type(objects)};
    hid_t packed = H5Tcopy(tables.record_type);
    H5Tpack(packed);
    tables.records = hd_table_new(objects, file, "kernels", packed, CHUNK_ROWS);
    H5Tclose(packed);
    describe_columns(objects, tables.records);

    for (size_t i = 0; i < group_count; i++)
        tables.counter_count += groups[i].counter_count;
    tables.share_type = share_type(groups, group_count, tables.counter_count);
    tables.shares =
        hd_table_new(objects, file, "kernel_counters", tables.share_type, SHARE_CHUNK_ROWS);
    tables.chunk = hd_zeroed(SHARE_CHUNK_ROWS * tables.counter_count, sizeof *tables.chunk);
    return tables;
}

static void write_records(hd_kernel_tables *tables)
{
    hd_kernel_record *records = tables->pending.items;
    if (tables->pending.count)
        hd_table_write(tables->objects, tables->records, tables->record_type, records->launch,
                       tables->pending.count, records);
    while (tables->pending.count)
        free((char *)records[--tables->pending.count].name);
}

/* Raw: an ordinary write would sort and compare the names of all its columns. */
static void write_chunk(const hd_kernel_tables *tables)
{
    if (tables->rows == tables->first_row)
        return;
    H5Sclose(hd_table_reach(tables->shares, tables->rows));
    H5Dwrite_chunk(tables->shares, H5P_DEFAULT, 0, &tables->first_row,
                   SHARE_CHUNK_ROWS * tables->counter_count * sizeof *tables->chunk, tables->chunk);
}

static void add_shares(hd_kernel_tables *tables, hsize_t row, const uint64_t *shares)
{
    size_t row_bytes = tables->counter_count * sizeof *shares;
    if (row < tables->first_row) { /* later launches have ended first */
        hd_table_write(tables->objects, tables->shares, tables->share_type, row, 1, shares);
        return;
    }
    if (row >= tables->first_row + SHARE_CHUNK_ROWS) {
        write_chunk(tables);
        memset(tables->chunk, 0, SHARE_CHUNK_ROWS * row_bytes);
        tables->first_row = row - row % SHARE_CHUNK_ROWS;
    }
    memcpy(tables->chunk + (row - tables->first_row) * tables->counter_count, shares, row_bytes);
    tables->rows = hd_max(tables->rows, row + 1);
}

void hd_kernel_tables_flush(hd_kernel_tables *tables)
{
    write_records(tables);
    write_chunk(tables);
}

void hd_kernel_tables_add(hd_kernel_tables *tables, const hd_kernel_record *record)
{
    size_t count = tables->pending.count;
    if (count == MOST_PENDING || (count && tables->pending.items->launch + count != record->launch))
        write_records(tables);
    hd_kernel_record copy = *record;
    copy.name = hd_allocated(strdup(record->name));
    if (!hd_list_push(&tables->pending, copy))
        hd_allocated(NULL);
    add_shares(tables, record->launch, record->counters);
}
