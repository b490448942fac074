/* `buffers:` and `variables:`: named device memory, filled in no simulated time. */
#include "base/bits.h"
#include "platforms/config/suggestion.h"
#include "platforms/launch/plan.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BUFFERS = 4096 };

static const hd_buffer *find(const hd_plan *plan, const char *name)
{
    for (size_t i = 0; i < plan->buffers.count; i++)
        if (strcmp(plan->buffers.items[i].node->key, name) == 0)
            return &plan->buffers.items[i];
    return NULL;
}

const hd_buffer *hd_plan_buffer(const hd_plan *plan, const char *name, hd_error *error)
{
    const hd_buffer *buffer = find(plan, name);
    if (buffer)
        return buffer;
    hd_suggestion suggestion = {.wanted = name};
    for (size_t i = 0; i < plan->buffers.count; i++)
        hd_suggestion_offer(&suggestion, plan->buffers.items[i].node->key);
    hd_error_set(error, HD_ERROR_NOT_FOUND, "there is no buffer \"%.200s\"", name);
    if (!hd_suggestion_append(&suggestion, error))
        hd_error_append(error, "; declare it under `buffers:` or `variables:`");
    return NULL;
}

static bool check_name(const hd_plan *plan, const hd_node *node, hd_error *error)
{
    const hd_buffer *earlier = find(plan, node->key);
    if (earlier)
        return hd_node_fail(node, error, "%s is already declared on line %u; rename one", node->key,
                            earlier->node->line);
    if (!isalpha((unsigned char)*node->key) && !(*node->key && strchr("_$", *node->key)) &&
        isascii(*node->key))
        return hd_node_fail(node, error, "\"%s\" is no name for a buffer; start it with a letter",
                            node->key);
    return plan->buffers.count < MAX_BUFFERS ||
           hd_node_fail(node, error, "more than %d buffers", MAX_BUFFERS);
}

/* Leaves the count 0 if nothing gives it. */
static bool read_declaration(hd_plan *plan, hd_buffer *buffer, hd_contents *contents,
                             hd_error *error)
{
    static const char *const keys[] = {"type", "count", "init", "seed", "values", "file", NULL};
    static const hd_param count = {"count", "element", 0, 1, UINT64_C(1) << 40U, ""};
    const hd_node *node = buffer->node, *type = hd_node_find(node, "type");
    if (!check_name(plan, node, error) || !hd_node_check_keys(node, keys, error) ||
        !hd_node_number(hd_node_find(node, "count"), &count, &buffer->count, error))
        return false;
    if (type && !(contents->type = hd_element_type_named(type->text, error)))
        return hd_node_blame(type, error);
    if (!hd_contents_read(plan, node, "init", plan->buffers.count, contents, error))
        return false;
    buffer->type = contents->type;
    if (contents->kind != HD_CONTENTS_LISTED)
        return true;
    if (!contents->count)
        return hd_node_fail(node, error, "%s is given no values", node->key);
    if (buffer->count && buffer->count != contents->count)
        return hd_node_fail(node, error, "%s has count %" PRIu64 " but %" PRIu64 " values",
                            node->key, buffer->count, contents->count);
    buffer->count = contents->count;
    return true;
}

static bool fill(const hd_plan *plan, const hd_buffer *buffer, const hd_contents *contents,
                 hd_error *error)
{
    size_t size = buffer->type->size;
    if (contents->kind == HD_CONTENTS_LISTED)
        return hd_memory_write(plan->gpu, buffer->address, contents->data, buffer->count * size,
                               error);
    uint8_t chunk[HD_PLAN_CHUNK + sizeof(uint64_t)]; /* every element is stored as 8 bytes */
    for (uint64_t first = 0, count; first < buffer->count; first += count) {
        if (hd_run_must_end(plan->run))
            return true;
        count = hd_min(buffer->count - first, HD_PLAN_CHUNK / size);
        for (uint64_t i = 0; i < count; i++) {
            uint64_t bits = hd_contents_at(contents, first + i);
            memcpy(chunk + i * size, &bits, sizeof bits);
        }
        if (!hd_memory_write(plan->gpu, buffer->address + first * size, chunk, count * size, error))
            return false;
    }
    return true;
}

static bool place_buffer(hd_plan *plan, hd_buffer *buffer, const hd_contents *contents,
                         hd_error *error)
{
    if (!buffer->count)
        return hd_fail(error, HD_ERROR_INPUT, "give a count, values or a file");
    /* Untouched memory reads as zero, and costs the host nothing. */
    bool zero = contents->kind == HD_CONTENTS_SAME && contents->value == 0;
    return hd_memory_allocate(plan->gpu, buffer->count * buffer->type->size, &buffer->address,
                              error) &&
           (zero || fill(plan, buffer, contents, error));
}

static bool place_variable(hd_plan *plan, hd_buffer *buffer, const hd_contents *contents,
                           hd_error *error)
{
    hd_range range;
    if (!hd_ptx_variable(plan->ptx, buffer->node->key, &range, error))
        return false;
    uint64_t room = range.size / buffer->type->size;
    if (!room || buffer->count > room)
        return hd_fail(error, HD_ERROR_INPUT,
                       "the variable has %" PRIu64 " bytes, room for %" PRIu64 " of %s", range.size,
                       room, buffer->type->name);
    buffer->address = range.start;
    buffer->count = buffer->count ? buffer->count : room;
    bool given = contents->kind == HD_CONTENTS_LISTED || hd_node_find(buffer->node, "init");
    return !given || fill(plan, buffer, contents, error);
}

static bool add(hd_plan *plan, const hd_node *node,
                bool (*place)(hd_plan *, hd_buffer *, const hd_contents *, hd_error *),
                hd_error *error)
{
    hd_buffer buffer = {.node = node};
    hd_contents contents = {0};
    bool ok = read_declaration(plan, &buffer, &contents, error);
    if (ok && !place(plan, &buffer, &contents, error)) {
        hd_error_prepend(error, "%s: ", node->key);
        ok = hd_node_blame(node, error);
    }
    free(contents.storage);
    return ok && (hd_list_push(&plan->buffers, buffer) || hd_fail_no_memory(error));
}

bool hd_plan_add_buffer(hd_plan *plan, const hd_node *node, hd_error *error)
{
    return add(plan, node, place_buffer, error);
}

bool hd_plan_add_variable(hd_plan *plan, const hd_node *node, hd_error *error)
{
    return add(plan, node, place_variable, error);
}
