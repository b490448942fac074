#include "platforms/sweep/folder.h"

#include "platforms/config/file.h"
#include "platforms/report/model.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static bool make_with_parents(const char *folder, hd_error *error)
{
    for (const char *slash = folder; (slash = strchr(slash + 1, '/'));)
        mkdir(hd_path_of("%.*s", (int)(slash - folder), folder).text, ACCESSPERMS);
    return hd_path_make_folder(folder, error);
}

/* The lock's file is made first, so it marks a folder whose other files are a sweep's. */
static bool check_is_ours(const char *folder, const char *lock, hd_error *error)
{
    static const char *const names[] = {"results.h5", "results.csv", "runs", "partial",
                                        "programs",   "slurm",       NULL};
    for (const char *const *name = names; *name; name++)
        if (hd_path_exists(hd_path_of("%s/%s", folder, *name).text) && !hd_path_exists(lock))
            return hd_fail(error, HD_ERROR_INPUT,
                           "%s/%s is not from a sweep, and this one would "
                           "write over it; choose another folder",
                           folder, *name);
    return true;
}

bool hd_folder_claim(const char *folder, hd_error *error)
{
    hd_path path = hd_path_of("%s/sweep.lock", folder);
    if (!make_with_parents(folder, error) || !check_is_ours(folder, path.text, error))
        return false;
    int lock = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (lock < 0)
        return hd_path_fail("write", path.text, error);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        fprintf(stderr, "heddle: waiting for another sweep, which is using %s\n", folder);
    return (flock(lock, LOCK_EX) == 0 || hd_path_fail("lock", path.text, error)) &&
           hd_path_make_folder(hd_path_of("%s/runs", folder).text, error);
}

void hd_folder_tidy(const char *folder)
{
    hd_file_remove_tree(hd_path_of("%s/partial", folder).text);
}

hd_path hd_run_name(uint64_t key)
{
    return hd_path_of("runs/%016jx", (uintmax_t)key);
}

json_t *hd_folder_read_result(const char *folder, uint64_t key)
{
    json_t *result = json_load_file(
        hd_path_of("%s/%s/result.json", folder, hd_run_name(key).text).text, 0, NULL);
    if (hd_model_integer(result, "format_version") == HD_SWEEP_FORMAT_VERSION)
        return result;
    json_decref(result);
    return NULL;
}

void hd_folder_forget(const char *folder, uint64_t key)
{
    hd_path run = hd_path_of("%s/%s", folder, hd_run_name(key).text);
    unlink(hd_path_of("%s/result.json", run.text).text);
    hd_file_remove_tree(run.text);
}

bool hd_folder_begin_run(const char *folder, hd_path *scratch, hd_error *error)
{
    mode_t mask = umask(0);
    umask(mask);
    *scratch = hd_path_of("%s/partial/XXXXXX", folder);
    return hd_path_make_folder(hd_path_of("%s/partial", folder).text, error) &&
           ((mkdtemp(scratch->text) && chmod(scratch->text, ACCESSPERMS & ~mask) == 0) ||
            hd_path_fail("make", scratch->text, error));
}

bool hd_folder_commit_run(const char *folder, const char *scratch, uint64_t key, json_t *result,
                          hd_error *error)
{
    hd_path file = hd_path_of("%s/result.json", scratch);
    hd_path run = hd_path_of("%s/%s", folder, hd_run_name(key).text);
    json_object_set_new(result, "format_version", json_integer(HD_SWEEP_FORMAT_VERSION));
    if (json_dump_file(result, file.text, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) != 0)
        return hd_path_fail("write", file.text, error);
    /* If the same run has ended elsewhere, its results are as good. */
    return rename(scratch, run.text) == 0 || errno == ENOTEMPTY || errno == EEXIST ||
           hd_path_fail("make", run.text, error);
}
