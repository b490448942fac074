#include "platforms/report/reader.h"

#include "base/bits.h"
#include "platforms/config/document.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1 };

#define REMEDY "; make one with `heddle run --stats FILE.h5 PROGRAM`"

static bool open_file(const char *path, hid_t *file, hd_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0 || access(path, R_OK) != 0)
        return hd_fail(error, HD_ERROR_IO, "%s", strerror(errno));
    if (S_ISDIR(status.st_mode))
        return hd_fail(
            error, HD_ERROR_INPUT,
            "this is not an HDF5 file, nor a folder in which a sweep has written results.h5");
    if (!S_ISREG(status.st_mode) || H5Fis_hdf5(path) <= 0)
        return hd_fail(error, HD_ERROR_INPUT, "this is not an HDF5 file" REMEDY);
    *file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    return *file >= 0 || hd_fail(error, HD_ERROR_INPUT,
                                 "this HDF5 file is damaged, cut short or open for writing");
}

static bool check_version(hid_t file, hd_error *error)
{
    int64_t version = 0;
    hid_t attribute = H5Aopen(file, "format_version", H5P_DEFAULT), space = H5Aget_space(attribute);
    if (H5Sget_simple_extent_npoints(space) == 1)
        H5Aread(attribute, H5T_NATIVE_INT64, &version);
    H5Sclose(space);
    H5Aclose(attribute);
    if (version < 1 || H5Aexists(file, "heddle_version") <= 0)
        return hd_fail(error, HD_ERROR_INPUT, "this is not a statistics file of Heddle's" REMEDY);
    return version <= FORMAT_VERSION ||
           hd_fail(error, HD_ERROR_INPUT,
                   "its format is version %lld, and this Heddle reads up to version %d; use the "
                   "Heddle that wrote it",
                   (long long)version, FORMAT_VERSION);
}

bool hd_reader_open(const char *path, hid_t *file, hd_error *error)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    return open_file(path, file, error) && check_version(*file, error);
}

static void flatten_config(json_t *config, const char *prefix, const hd_node *map)
{
    for (const hd_node *item = map->first; item && item->key; item = item->next) {
        char name[128];
        snprintf(name, sizeof name, "%s%s%s", prefix, *prefix ? "." : "", item->key);
        if (item->kind == HD_NODE_MAP)
            flatten_config(config, name, item);
        else if (*prefix)
            json_object_set_new(config, name, hd_model_string(item->text, strlen(item->text)));
    }
}

static bool read_config(const hd_reader *reader, hd_error *error)
{
    hid_t dataset = H5Dopen2(reader->file, "/config", H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset), space = H5Dget_space(dataset);
    char *text = NULL;
    if (H5Tis_variable_str(type) > 0 && H5Sget_simple_extent_npoints(space) == 1)
        hd_read_values(dataset, type, H5S_ALL, H5S_ALL, &text);
    H5Sclose(space);
    H5Tclose(type);
    H5Dclose(dataset);
    if (!text)
        return hd_fail_damaged(error, "/config");

    hd_arena arena = {0};
    const hd_node *root = hd_document_parse(&arena, "/config", text, strlen(text), error);
    if (root)
        flatten_config(hd_model_object(reader->run, "config"), "", root);
    hd_arena_free(&arena);
    H5free_memory(text);
    return root;
}

static json_t *kernel_called(const hd_reader *reader, const char *name)
{
    json_t *kernel = json_object_get(reader->by_name, name);
    if (!kernel) {
        json_t *kernels = hd_model_array(reader->run, "kernels");
        kernel = json_pack("{ss sI s{}}", "name", name, "index",
                           (json_int_t)json_array_size(kernels), "sums");
        json_array_append_new(kernels, kernel);
        json_object_set(reader->by_name, name, kernel);
    }
    return kernel;
}

json_t *hd_reader_unfinished(const hd_reader *reader)
{
    json_t *kernel = kernel_called(reader, "");
    json_object_set_new(kernel, "unfinished", json_true());
    return kernel;
}

static void take_launch(void *context, size_t index, json_t *row)
{
    static const char *const summed[] = {
        "cycles",   "ctas", "ctas_completed", "warp_instructions", "thread_instructions",
        "estimated"};
    const hd_reader *reader = context;
    const char *name = hd_model_text(row, "name");
    bool skipped = hd_model_integer(row, "skipped");
    json_t *kernel = skipped ? json_false() : *name ? kernel_called(reader, name) : json_null();
    json_array_insert(reader->by_launch, index, kernel);
    hd_model_add(reader->run, "skipped", skipped);
    hd_model_add(reader->run, "estimated", hd_model_integer(row, "estimated"));
    if (!json_is_object(kernel))
        return;
    json_t *sums = json_object_get(kernel, "sums");
    for (size_t i = 0; i < HD_COUNT(summed); i++)
        hd_model_add(sums, summed[i], hd_model_integer(row, summed[i]));
    hd_model_add(sums, "launches", 1);
    /* A kernel that was cut short may never have started. */
    json_int_t start = hd_model_integer(row, "start_cycle");
    json_int_t end = hd_model_integer(row, "end_cycle");
    if (start >= hd_model_integer(row, "queued_cycle") && start <= end)
        hd_model_add(sums, "running_cycles", end - start);
    json_object_del(row, "name");
    json_object_set(row, "kernel", json_object_get(kernel, "index"));
    json_array_append(hd_model_array(reader->run, "launches"), row);
}

static void take_counters(void *context, size_t index, json_t *row)
{
    const hd_reader *reader = context;
    json_t *sums = json_object_get(json_array_get(reader->by_launch, index), "sums");
    if (sums)
        hd_model_add_columns(sums, row, row);
}

typedef enum { ONLY_KERNELS, WITHOUT_SERIES, EVERYTHING } depth;

static bool read_parts(hd_reader *reader, depth wanted, hd_error *error)
{
    json_t *run = reader->run;
    hid_t file = reader->file;
    json_object_set_new(run, "heddle_version", hd_read_text(file, "/", "heddle_version"));
    json_object_set_new(run, "stop_reason", hd_read_text(file, "/", "stop_reason"));
    json_object_set_new(run, "gpu", hd_read_text(file, "/config", "gpu"));
    json_object_set_new(run, "mode", hd_read_text(file, "/config", "mode"));
    json_object_set_new(run, "counters", hd_read_columns(file, "/kernel_counters"));
    json_object_set_new(run, "launch_columns", hd_read_columns(file, "/kernels"));
    return read_config(reader, error) &&
           hd_read_rows(file, "/kernels", take_launch, reader, error) &&
           hd_read_rows(file, "/kernel_counters", take_counters, reader, error) &&
           (wanted == ONLY_KERNELS || (hd_read_samples(reader, wanted == EVERYTHING, error) &&
                                       hd_read_profile(reader, error)));
}

static json_t *read_run(const char *path, depth wanted, hd_error *error)
{
    hd_reader reader = {
        .file = H5I_INVALID_HID,
        .run = json_pack("{so s[] s[]}", "path", hd_model_string(path, strlen(path)), "kernels",
                         "launches"),
        .by_name = json_object(),
        .by_launch = json_array(),
    };
    bool ok = hd_reader_open(path, &reader.file, error) && read_parts(&reader, wanted, error);
    H5Fclose(reader.file);
    json_decref(reader.by_name);
    json_decref(reader.by_launch);
    if (ok)
        return reader.run;
    json_decref(reader.run);
    hd_error_prepend(error, "%s: ", path);
    return NULL;
}

json_t *hd_read_run(const char *path, bool with_series, hd_error *error)
{
    return read_run(path, with_series ? EVERYTHING : WITHOUT_SERIES, error);
}

json_t *hd_read_kernels(const char *path, hd_error *error)
{
    return read_run(path, ONLY_KERNELS, error);
}
