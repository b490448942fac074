#include "platforms/sweep/inputs.h"

#include "platforms/cli/source.h"
#include "platforms/config/file.h"
#include "platforms/config/plugins.h"
#include "platforms/replay/list.h"
#include "platforms/report/model.h"
#include "platforms/sweep/command.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

uint64_t hd_hash_text(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, strlen(text), hash);
}

static bool hash_file(uint64_t *hash, const char *path, hd_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return hd_path_fail("read", path, error);
    char block[65536];
    for (size_t size; !ferror(file) && !feof(file);
         *hash = XXH3_64bits_withSeed(block, size, *hash))
        size = fread(block, 1, sizeof block, file);
    bool ok = !ferror(file) || hd_path_fail("read", path, error);
    fclose(file);
    return ok;
}

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

static json_t *stamp_of(const char *path)
{
    struct stat status = {0};
    stat(path, &status);
    return json_sprintf("%jd %jd.%ld", (intmax_t)status.st_size, (intmax_t)status.st_mtim.tv_sec,
                        status.st_mtim.tv_nsec);
}

bool hd_inputs_check_stamps(json_t *stamps, hd_error *error)
{
    EACH_COLUMN(stamps, path) {
        json_t *stamp = stamp_of(path);
        bool is_same = json_equal(stamp, json_object_get(stamps, path));
        json_decref(stamp);
        if (!is_same)
            return hd_fail(error, HD_ERROR_INPUT,
                           "%s changed during the sweep; start it again. If the workload writes "
                           "that file, list those that it reads under its `inputs:`",
                           path);
    }
    return true;
}

static void watch(hd_workload *workload, const char *path)
{
    json_object_set_new(workload->stamps, path, stamp_of(path));
}

static bool add_file(hd_workload *workload, const char *path, hd_error *error)
{
    watch(workload, path);
    return hash_file(&workload->fingerprint, path, error);
}

/* ---- Files that name other files */

static hd_path path_beside(const hd_node *node)
{
    char *path = hd_file_beside(node->file, node->text);
    hd_path kept = hd_path_of("%s", path ? path : "");
    free(path);
    return kept;
}

static bool add_named_file(hd_workload *workload, const hd_node *node, hd_error *error)
{
    return !node || node->kind != HD_NODE_SCALAR ||
           add_file(workload, path_beside(node).text, error) || hd_node_blame(node, error);
}

static bool add_launch_file(hd_workload *workload, hd_arena *arena, const char *path,
                            hd_error *error)
{
    const hd_node *root = hd_document_read(arena, path, error);
    if (!root || !add_named_file(workload, hd_node_find(root, "ptx"), error))
        return false;
    for (const hd_node *section = root->first; section; section = section->next)
        for (const hd_node *entry = section->first; entry; entry = entry->next)
            if (!add_named_file(workload, hd_node_find(entry, "file"), error))
                return false;
    return true;
}

static bool add_trace(void *context, const hd_listed *entry, hd_error *error)
{
    return entry->kind != HD_LISTED_KERNEL || add_file(context, entry->path, error);
}

/* Each run reads the GPU's files again. Their values are in its key, so their text need not be. */
static bool add_gpu(hd_workload *workload, hd_arena *arena, const char *path, hd_error *error)
{
    for (size_t i = 0; hd_preset_at(i); i++)
        if (strcasecmp(hd_preset_at(i)->name, path) == 0)
            return true;
    if (!is_file(path))
        return true;
    watch(workload, path);
    if (hd_file_has_extension(path, ".config"))
        return add_file(workload, path, error); /* it may ask for a functional run */
    const hd_node *root = hd_document_read(arena, path, error);
    const hd_node *base = root ? hd_node_find(root, "base") : NULL;
    return root && (!base || add_gpu(workload, arena, path_beside(base).text, error));
}

static bool add_plugins(hd_workload *workload, hd_error *error)
{
    for (size_t i = 0; hd_config_plugin(workload->config, i); i++)
        if (!add_file(workload, hd_config_plugin(workload->config, i)->library, error))
            return false;
    return true;
}

/* ---- The program */

static const char *program_of(const hd_workload *workload)
{
    return json_string_value(json_array_get(workload->command, 0));
}

bool hd_workload_is_source(const hd_workload *workload)
{
    return hd_file_has_extension(program_of(workload), ".cu");
}

static bool build(hd_build *result, const hd_workload *workload, int *interruption, hd_error *error)
{
    hd_child_end end;
    if (!hd_build_compile(result, program_of(workload), &end, error))
        return false;
    *interruption = end.interruption;
    return !end.interruption || hd_fail(error, HD_ERROR_INTERRUPTED, "interrupted");
}

/* nvcc never makes the same executable twice, so this goes by the source with its headers. */
static bool add_source(hd_workload *workload, int *interruption, hd_error *error)
{
    static const char *const flags[] = {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", NULL};
    for (const char *const *name = flags; *name; name++) {
        const char *value = getenv(*name);
        workload->fingerprint = hd_hash_text(workload->fingerprint, value ? value : "");
    }
    hd_build text = {.only_preprocess = true};
    bool ok = hash_file(&workload->fingerprint, program_of(workload), error) &&
              build(&text, workload, interruption, error) &&
              hash_file(&workload->fingerprint, text.executable, error);
    hd_build_remove(&text);
    workload->source = workload->fingerprint;
    return ok;
}

bool hd_workload_compile(hd_workload *workload, const char *folder, int *interruption,
                         hd_error *error)
{
    hd_path path = hd_path_of("%s/%016jx", folder, (uintmax_t)workload->source);
    hd_build made = {.parent = folder};
    bool ok =
        is_file(path.text) ||
        (hd_path_make_folder(folder, error) && build(&made, workload, interruption, error) &&
         (rename(made.executable, path.text) == 0 || hd_path_fail("write", path.text, error)));
    hd_build_remove(&made);
    json_array_set_new(workload->command, 0, json_string(path.text));
    return ok || hd_node_blame(workload->node, error);
}

static bool add_executable(hd_workload *workload, hd_error *error)
{
    const char *program = program_of(workload), *folders = getenv("PATH");
    hd_path path = hd_path_of("%s", program);
    if (is_file(program) && !strchr(program, '/'))
        json_array_set_new(workload->command, 0, json_sprintf("./%s", program));
    else if (!strchr(program, '/'))
        for (size_t length; folders && *folders && !is_file(path.text);
             folders += length + (folders[length] == ':')) {
            length = strcspn(folders, ":");
            path = hd_path_of("%.*s/%s", (int)length, folders, program);
        }
    if (is_file(path.text) && access(path.text, X_OK) == 0)
        return add_file(workload, path.text, error);
    program = program_of(workload);
    return hd_fail(error, HD_ERROR_NOT_FOUND, "there is no executable \"%s\"; %s", program,
                   strchr(program, ' ')
                       ? "give the program and its arguments as a list, such as [./app, \"2\"]"
                       : "paths start from this file's folder");
}

static bool add_program(hd_workload *workload, hd_arena *arena, int *interruption, hd_error *error)
{
    const char *program = program_of(workload);
    if (hd_workload_is_source(workload))
        return add_source(workload, interruption, error);
    bool is_trace = hd_file_has_extension(program, ".g");
    if (!is_trace && !hd_file_is_yaml(program))
        return add_executable(workload, error);
    if (json_array_size(workload->command) > 1)
        return hd_fail(error, HD_ERROR_INPUT,
                       "%s takes no arguments; those of `heddle run` go under `options:`", program);
    if (is_trace)
        return add_file(workload, program, error) &&
               hd_kernel_list_read(program, add_trace, workload, error);
    return add_file(workload, program, error) && add_launch_file(workload, arena, program, error);
}

/* Those under `inputs:`, or else every argument that is a file. */
static bool add_data(hd_workload *workload, hd_error *error)
{
    const hd_node *listed = hd_node_find(workload->node, "inputs");
    json_t *paths = listed ? json_array() : json_copy(workload->command);
    json_array_remove(paths, 0);
    bool ok = hd_spec_read_words(listed, paths, error);
    EACH_ROW(paths, path)
        if (ok && (listed || is_file(json_string_value(path))))
            ok = add_file(workload, json_string_value(path), error) ||
                 hd_node_blame(listed ? listed : workload->node, error);
    json_decref(paths);
    return ok;
}

/* The version's number would miss a model that was changed and built again. */
static bool add_heddle(hd_workload *workload, hd_error *error)
{
    static const char *const libraries[] = {"libheddle-simulator.so", "libcudart.so.12",
                                            "libcudart.so.13", "libcuda.so.1", NULL};
    hd_path heddle = hd_heddle_path();
    const char *prefix = dirname(dirname(heddle.text));
    workload->fingerprint = hd_hash_text(0, HD_VERSION);
    for (const char *const *name = libraries; *name; name++) {
        hd_path path = hd_path_of("%s/lib/heddle/%s", prefix, *name);
        if (is_file(path.text) && !add_file(workload, path.text, error))
            return false;
    }
    return true;
}

static void add_words(hd_workload *workload, const json_t *words)
{
    EACH_ROW(words, word)
        workload->fingerprint = hd_hash_text(workload->fingerprint, json_string_value(word));
}

bool hd_inputs_survey(hd_spec *spec, int *interruption, hd_error *error)
{
    for (size_t i = 0; i < spec->workloads.count; i++) {
        hd_workload *workload = &spec->workloads.items[i];
        if (!add_heddle(workload, error) || !add_plugins(workload, error) ||
            !add_gpu(workload, &spec->arena, spec->gpu, error) ||
            !(add_program(workload, &spec->arena, interruption, error) ||
              hd_node_blame(workload->node, error)) ||
            !add_data(workload, error))
            return false;
        add_words(workload, workload->options);
        add_words(workload, workload->command);
    }
    return true;
}
