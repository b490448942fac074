/* Keeps a complete HDF5 file under the user's path at every moment.
 *
 * HDF5 updates a file in many separate writes, and locks it, and its SWMR mode leaves a file that
 * plain readers refuse after a crash. So HDF5 works on a file with no name, and a copy of that is
 * renamed over the path from time to time. Whoever has a snapshot open never sees it change. */
#pragma once

#include <hdf5.h>
#include <limits.h>

typedef struct {
    hid_t file;
    int descriptor; /* of the same file */
    char path[PATH_MAX];
    unsigned mode;
} hd_snapshots;

void hd_snapshots_open(hd_snapshots *snapshots, const char *path);
/* Puts all that has been written to `file` under the path. Returns its size in bytes. */
uint64_t hd_snapshots_publish(const hd_snapshots *snapshots);
