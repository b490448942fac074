/* /profile. The rows of kernels that have ended are written once. Those of running kernels are kept
 * here, and put after them for each snapshot. */
#pragma once

#include "ports/profile_record.h"
#include "waveforms/hdf5/objects.h"

typedef struct hd_profile_tables hd_profile_tables;

hd_profile_tables *hd_profile_tables_new(const hd_objects *objects, hid_t file,
                                         uint64_t schedulers);
void hd_profile_tables_set_file(hd_profile_tables *tables, uint64_t row,
                                const hd_profile_file *file);
/* Replaces what was known of the launch. Takes over its lines and bins, which malloc gave. */
void hd_profile_tables_set_launch(hd_profile_tables *tables, const hd_profile_record *record);
/* Before a snapshot. */
void hd_profile_tables_flush(hd_profile_tables *tables);
