/* The texts that a profile refers to, each written to the statistics once. */
#pragma once

#include "base/list.h"
#include "isa/ptx.h"
#include "waveforms/stats.h"

typedef struct {
    const hd_ptx *ptx;
    char *name, *text; /* until they have been written */
    uint64_t file;
} hd_kept_module;

typedef struct {
    const char *path; /* lives as long as its module */
    uint64_t file;
} hd_known_source;

/* A zeroed one is empty. */
typedef struct {
    hd_stats *stats;
    uint64_t count;
    HD_LIST(hd_kept_module) modules;
    HD_LIST(hd_known_source) sources;
} hd_profile_files;

/* False if the host is out of memory. */
bool hd_files_keep_module(hd_profile_files *files, const hd_ptx *ptx, const char *name,
                          const char *text, size_t size);
/* Writes the kernel's PTX and CUDA source if they are new, and gives the number of the first. Code
 * that has no PTX only gets a number, for hd_files_write_listing. */
bool hd_files_add_kernel(hd_profile_files *files, const hd_kernel *kernel, uint64_t *file,
                         hd_error *error);
/* Writes the instructions known so far, if the kernel has no PTX. */
bool hd_files_write_listing(hd_profile_files *files, const hd_kernel *kernel, uint64_t file,
                            hd_error *error);
/* NULL for a path that no added kernel names. */
const hd_known_source *hd_files_find_source(const hd_profile_files *files, const char *path);
void hd_files_free(hd_profile_files *files);
