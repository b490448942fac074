#include "waveforms/hdf5/snapshot.h"

#include "waveforms/hdf5/reply.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { METADATA_CACHE_BYTES = 256 * 1024, COPY_BYTES = 1 << 30 };
/* With the default, 32, empty index nodes take 20 KB of memory for each dataset. */
enum { CHUNK_INDEX_RANK = 4 };

/* Renaming must do what overwriting would: follow a link, keep the mode, and spare a device. */
static void resolve_path(hd_snapshots *snapshots, const char *path)
{
    const mode_t mask = umask(S_IRWXG | S_IRWXO); /* HDF5 creates the working file by it */
    struct stat old;
    if (stat(path, &old) == 0) {
        if (!S_ISREG(old.st_mode))
            hd_reply_failure("it is not a regular file; name one, such as stats.h5");
        if (access(path, W_OK) != 0 || !realpath(path, snapshots->path))
            hd_reply_errno(errno);
        snapshots->mode = old.st_mode & ACCESSPERMS;
        return;
    }
    if (errno != ENOENT)
        hd_reply_errno(errno);
    snprintf(snapshots->path, sizeof snapshots->path, "%s", path);
    snapshots->mode = DEFFILEMODE & ~mask;
}

/* A new file in the path's folder, since a rename cannot cross file systems. */
static int create_temporary(const hd_snapshots *snapshots, char name[PATH_MAX])
{
    const char *slash = strrchr(snapshots->path, '/');
    int folder_length = slash ? (int)(slash + 1 - snapshots->path) : 0;
    if (snprintf(name, PATH_MAX, "%.*s.heddle-XXXXXX", folder_length, snapshots->path) >= PATH_MAX)
        hd_reply_errno(ENAMETOOLONG);
    int descriptor = mkstemp(name);
    if (descriptor < 0)
        hd_reply_errno(errno);
    return descriptor;
}

static hid_t access_properties(void)
{
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* Later formats mark a file that is open for writing, and a copy would carry the mark. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18);

    /* Space taken in blocks leaves scraps, and HDF5 would remember each of them. */
    H5Pset_meta_block_size(access, 0);
    H5Pset_small_data_block_size(access, 0);

    /* Chunks are written whole or in long stretches. */
    H5Pset_cache(access, 0, 0, 0, 0);

    /* Left to itself the cache would grow with the chunk indexes. */
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.initial_size = cache.min_size = cache.max_size = METADATA_CACHE_BYTES;
    H5Pset_mdc_config(access, &cache);
    return access;
}

void hd_snapshots_open(hd_snapshots *snapshots, const char *path)
{
    resolve_path(snapshots, path);
    hid_t access = access_properties();
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_istore_k(creation, CHUNK_INDEX_RANK);
    char name[PATH_MAX];
    /* Only its name is wanted. ext4 writes a file that was truncated to the disk when it is closed,
     * though this one is never read again. */
    close(create_temporary(snapshots, name));
    unlink(name);
    H5E_BEGIN_TRY
    {
        snapshots->file = H5Fcreate(name, H5F_ACC_EXCL, creation, access);
    }
    H5E_END_TRY
    int cause = errno;
    unlink(name);
    if (snapshots->file < 0)
        hd_reply_errno(cause);
    void *descriptor;
    H5Fget_vfd_handle(snapshots->file, access, &descriptor);
    snapshots->descriptor = *(int *)descriptor;
    H5Pclose(creation);
    H5Pclose(access);
}

uint64_t hd_snapshots_publish(const hd_snapshots *snapshots)
{
    H5Fflush(snapshots->file, H5F_SCOPE_LOCAL);
    char name[PATH_MAX];
    int copy = create_temporary(snapshots, name);
    fchmod(copy, snapshots->mode); /* not every file system has modes */
    off_t size = 0;
    ssize_t copied;
    do
        copied = sendfile(copy, snapshots->descriptor, &size, COPY_BYTES);
    while (copied > 0);
    if (copied < 0 || close(copy) != 0 || rename(name, snapshots->path) != 0) {
        int cause = errno;
        unlink(name);
        hd_reply_errno(cause);
    }
    return (uint64_t)size;
}
