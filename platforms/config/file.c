#include "platforms/config/file.h"

#include "base/list.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

typedef HD_LIST(char) byte_list;

static bool fail_too_large(const char *path, size_t limit_mib, hd_error *error)
{
    return hd_fail(error, HD_ERROR_INPUT, "%s: larger than the %zu MiB that such a file may have",
                   path, limit_mib);
}

/* A pipe has no size to ask for, so the limit is also checked on the way. */
static bool read_all(FILE *file, const char *path, size_t limit_mib, byte_list *bytes,
                     hd_error *error)
{
    const size_t limit = limit_mib << 20U, step = 65536;
    struct stat status;
    if (fstat(fileno(file), &status) == 0 && (size_t)status.st_size > limit)
        return fail_too_large(path, limit_mib, error);
    for (size_t got = step; got == step;) {
        if (!hd_list_reserve(&bytes->items, &bytes->capacity, bytes->count + step + 1, 1))
            return hd_fail_no_memory(error);
        got = fread(bytes->items + bytes->count, 1, step, file);
        bytes->count += got;
        bytes->items[bytes->count] = '\0';
        if (bytes->count > limit)
            return fail_too_large(path, limit_mib, error);
    }
    return !ferror(file) ||
           hd_fail(error, HD_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
}

char *hd_file_read(const char *path, size_t limit_mib, size_t *size, hd_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file) {
        hd_error_set(error, HD_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    byte_list bytes = {0};
    bool ok = read_all(file, path, limit_mib, &bytes, error);
    fclose(file);
    if (!ok) {
        free(bytes.items);
        return NULL;
    }
    *size = bytes.count;
    return bytes.items;
}

char *hd_file_beside(const char *file, const char *path)
{
    const char *slash = strrchr(file, '/');
    int folder = slash && *path != '/' ? (int)(slash + 1 - file) : 0;
    char *result;
    return asprintf(&result, "%.*s%s", folder, file, path) < 0 ? NULL : result;
}

bool hd_file_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool hd_file_has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void hd_file_remove_tree(const char *folder)
{
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}
