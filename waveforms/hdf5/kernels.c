#include "waveforms/hdf5/kernels.h"

#include "base/bits.h"
#include "waveforms/hdf5/reply.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK_ROWS = 32, MOST_PENDING = 256 };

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
    hid_t type = share_type(groups, group_count, tables.counter_count);
    tables.shares = hd_table_new(objects, file, "kernel_counters", type, 1);
    H5Tclose(type);
    return tables;
}

void hd_kernel_tables_flush(hd_kernel_tables *tables)
{
    hd_kernel_record *records = tables->pending.items;
    if (tables->pending.count)
        hd_table_write(tables->objects, tables->records, tables->record_type, records->launch,
                       tables->pending.count, records);
    while (tables->pending.count)
        free((char *)records[--tables->pending.count].name);
}

/* As a raw chunk: an ordinary write would sort and compare the names of all its columns. */
static void write_shares(const hd_kernel_tables *tables, hsize_t row, const uint64_t *shares)
{
    H5Sclose(hd_table_reach(tables->shares, row + 1));
    H5Dwrite_chunk(tables->shares, H5P_DEFAULT, 0, &row, tables->counter_count * sizeof *shares,
                   shares);
}

void hd_kernel_tables_add(hd_kernel_tables *tables, const hd_kernel_record *record)
{
    size_t count = tables->pending.count;
    if (count == MOST_PENDING || (count && tables->pending.items->launch + count != record->launch))
        hd_kernel_tables_flush(tables);
    hd_kernel_record copy = *record;
    copy.name = hd_allocated(strdup(record->name));
    if (!hd_list_push(&tables->pending, copy))
        hd_allocated(NULL);
    write_shares(tables, record->launch, record->counters);
}
