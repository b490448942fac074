/* `expect:` and `save:`: what happens to the buffers once the kernels have ended. */
#include "base/bits.h"
#include "platforms/config/config.h"
#include "platforms/config/file.h"
#include "platforms/launch/npy.h"
#include "platforms/launch/plan.h"
#include "platforms/run/output.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { SHOWN_MISMATCHES = 5 };

static bool read_tolerance(const hd_node *map, const char *key, double *tolerance, hd_error *error)
{
    const hd_element_type *f64 = hd_element_type_of('f', sizeof(double));
    const hd_node *node = hd_node_find(map, key);
    uint64_t bits = 0;
    if (!node)
        return true;
    if (!hd_element_parse(f64, node->text, &bits, error))
        return hd_node_blame(node, error);
    *tolerance = (double)hd_element_value(f64, bits);
    return (*tolerance >= 0 && isfinite(*tolerance)) ||
           hd_node_fail(node, error, "%s must be finite, and 0 or more", key);
}

static bool read_extent(hd_expectation *e, hd_error *error)
{
    const hd_param first = {"from", "element", 0, 0, e->buffer->count - 1, ""};
    const hd_node *from = hd_node_find(e->node, "from");
    if (!hd_node_number(from, &first, &e->first, error))
        return false;
    uint64_t room = e->buffer->count - e->first;
    e->count = e->contents.kind == HD_CONTENTS_LISTED ? e->contents.count : room;
    if (e->count == room || (from && e->count && e->count < room))
        return true;
    return hd_node_fail(
        e->node, error, "%" PRIu64 " values are given for %" PRIu64 " elements of %s%s", e->count,
        room, e->node->key,
        e->count && e->count < room ? "; add `from: 0` to check only the first" : "");
}

bool hd_plan_add_expectation(hd_plan *plan, const hd_node *node, hd_error *error)
{
    static const char *const keys[] = {
        "values", "file", "all", "seed", "from", "tolerance", "relative_tolerance", NULL};
    const hd_buffer *buffer = hd_plan_buffer(plan, node->key, error);
    if (!buffer)
        return hd_node_blame(node, error);
    if (!hd_node_check_keys(node, keys, error))
        return false;
    if (!hd_node_find(node, "values") && !hd_node_find(node, "file") && !hd_node_find(node, "all"))
        return hd_node_fail(node, error, "say what %s should hold, with values, file or all",
                            node->key);
    if (!hd_list_push(&plan->expectations, (hd_expectation){.node = node, .buffer = buffer}))
        return hd_fail_no_memory(error);
    hd_expectation *e = &plan->expectations.items[plan->expectations.count - 1];
    e->contents.type = buffer->type;
    return hd_contents_read(plan, node, "all", (uint64_t)(buffer - plan->buffers.items),
                            &e->contents, error) &&
           read_extent(e, error) && read_tolerance(node, "tolerance", &e->tolerance, error) &&
           read_tolerance(node, "relative_tolerance", &e->relative_tolerance, error);
}

static bool is_taken(const hd_plan *plan, const char *path)
{
    bool taken = hd_config_came_from(hd_gpu_config(plan->gpu), path) ||
                 hd_output_option(plan->options, path);
    for (size_t i = 0; i < plan->inputs.count; i++)
        taken |= hd_file_same(plan->inputs.items[i], path);
    for (size_t i = 0; i < plan->saves.count; i++)
        taken |= strcmp(plan->saves.items[i].path, path) == 0;
    return taken;
}

bool hd_plan_add_save(hd_plan *plan, const hd_node *node, hd_error *error)
{
    const char *path = hd_plan_path(plan, node, error);
    if (!path)
        return false;
    char resolved[PATH_MAX];
    hd_save save = {.buffer = hd_plan_buffer(plan, node->key, error)};
    if (!save.buffer || !hd_output_resolve(path, resolved, error))
        return hd_node_blame(node, error);
    if (is_taken(plan, resolved))
        return hd_node_fail(node, error,
                            "saving %s would overwrite %s, which this run also uses; "
                            "choose another name",
                            node->key, path);
    save.path = hd_arena_text(&plan->arena, resolved, strlen(resolved));
    return (save.path && hd_list_push(&plan->saves, save)) || hd_fail_no_memory(error);
}

static bool write_buffer(hd_gpu *gpu, const hd_buffer *buffer, FILE *file, hd_error *error)
{
    uint8_t chunk[HD_PLAN_CHUNK];
    uint64_t total = buffer->count * buffer->type->size;
    hd_npy_write_header(file, buffer->type, buffer->count);
    for (uint64_t done = 0; done < total && !ferror(file); done += sizeof chunk) {
        size_t size = hd_min(total - done, sizeof chunk);
        if (!hd_memory_read(gpu, chunk, buffer->address + done, size, error))
            return false;
        fwrite(chunk, 1, size, file);
    }
    return true;
}

static bool save_buffer(hd_gpu *gpu, const hd_save *save, hd_error *error)
{
    FILE *file = fopen(save->path, "wbe");
    bool read = !file || write_buffer(gpu, save->buffer, file, error);
    bool written = file && !ferror(file);
    if ((file && fclose(file) != 0) || !written)
        return hd_fail(error, HD_ERROR_IO, "cannot write %s: %s", save->path, strerror(errno));
    return read;
}

static bool matches(const hd_expectation *e, uint64_t found_bits, uint64_t expected_bits)
{
    if (found_bits == expected_bits)
        return true;
    long double found = hd_element_value(e->buffer->type, found_bits);
    long double expected = hd_element_value(e->buffer->type, expected_bits);
    if (!isfinite(found) || !isfinite(expected))
        return isnan(found) && isnan(expected);
    return fabsl(found - expected) <= e->tolerance + e->relative_tolerance * fabsl(expected);
}

static void describe_mismatch(const hd_expectation *e, uint64_t index, uint64_t found,
                              uint64_t expected, hd_error *report)
{
    char found_text[HD_ELEMENT_TEXT], expected_text[HD_ELEMENT_TEXT];
    hd_element_format(e->buffer->type, found, found_text);
    hd_element_format(e->buffer->type, expected, expected_text);
    hd_error_append(report, "%s[%" PRIu64 "] is %s, expected %s; ", e->node->key, index, found_text,
                    expected_text);
}

static bool check(hd_gpu *gpu, const hd_expectation *e, hd_error *error)
{
    size_t size = e->buffer->type->size;
    uint8_t chunk[HD_PLAN_CHUNK];
    uint64_t mismatches = 0;
    hd_error report = {0};
    for (uint64_t done = 0, count; done < e->count; done += count) {
        count = hd_min(e->count - done, sizeof chunk / size);
        hd_address from = e->buffer->address + (e->first + done) * size;
        if (!hd_memory_read(gpu, chunk, from, count * size, error))
            return false;
        for (uint64_t i = 0; i < count; i++) {
            uint64_t index = e->first + done + i, found = 0;
            uint64_t expected = hd_contents_at(
                &e->contents, e->contents.kind == HD_CONTENTS_LISTED ? done + i : index);
            memcpy(&found, chunk + i * size, size);
            if (!matches(e, found, expected) && mismatches++ < SHOWN_MISMATCHES)
                describe_mismatch(e, index, found, expected, &report);
        }
    }
    return !mismatches ||
           hd_node_fail(e->node, error, "%s%" PRIu64 " of %" PRIu64 " elements differ",
                        report.message, mismatches, e->count);
}

void hd_plan_conclude(const hd_plan *plan)
{
    hd_error error;
    for (size_t i = 0; i < plan->saves.count; i++)
        if (!save_buffer(plan->gpu, &plan->saves.items[i], &error))
            hd_run_fail(plan->run, &error);
    for (size_t i = 0; i < plan->expectations.count; i++)
        if (!check(plan->gpu, &plan->expectations.items[i], &error))
            hd_run_fail(plan->run, &error);
}
