/* /kernels and /kernel_counters: row i of each is launch i. */
#pragma once

#include "base/list.h"
#include "ports/kernel_record.h"
#include "waveforms/hdf5/objects.h"

typedef struct {
    const hd_objects *objects;
    hid_t records, record_type;
    hid_t shares, share_type;
    size_t counter_count;
    uint64_t *chunk; /* the last of the shares, from `first_row` on */
    hsize_t first_row, rows;
    HD_LIST(hd_kernel_record) pending; /* of consecutive launches, each with a copy of its name */
} hd_kernel_tables;

hd_kernel_tables hd_kernel_tables_new(const hd_objects *objects, hid_t file,
                                      const hd_counter_group *groups, size_t group_count);
void hd_kernel_tables_add(hd_kernel_tables *tables, const hd_kernel_record *record);
/* Brings both tables up to the last record. */
void hd_kernel_tables_flush(hd_kernel_tables *tables);
