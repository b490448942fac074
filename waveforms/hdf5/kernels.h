/* /kernels and /kernel_counters: row i of each is launch i. */
#pragma once

#include "ports/kernel_record.h"
#include "waveforms/hdf5/objects.h"

typedef struct {
    const hd_objects *objects;
    hid_t records, record_type;
    hid_t shares;
    size_t counter_count;
} hd_kernel_tables;

hd_kernel_tables hd_kernel_tables_new(const hd_objects *objects, hid_t file,
                                      const hd_counter_group *groups, size_t group_count);
void hd_kernel_tables_add(const hd_kernel_tables *tables, const hd_kernel_record *record);
