/* The ways to say what a buffer holds: a pattern, a list of values, or a .npy file. */
#include "platforms/launch/npy.h"
#include "platforms/launch/plan.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool read_pattern(const hd_node *node, hd_contents *contents, hd_error *error)
{
    if (!hd_node_is(node, HD_NODE_SCALAR, error))
        return false;
    if (strcasecmp(node->text, "iota") == 0) {
        contents->kind = HD_CONTENTS_IOTA;
    } else if (strcasecmp(node->text, "random") == 0) {
        contents->kind = HD_CONTENTS_RANDOM;
    } else if (strcasecmp(node->text, "zero") != 0 &&
               !hd_element_parse(contents->type, node->text, &contents->value, error)) {
        hd_error_append(error, "; %s takes zero, iota, random or a number", node->key);
        return hd_node_blame(node, error);
    }
    return true;
}

static bool read_values(const hd_node *list, hd_contents *contents, hd_error *error)
{
    if (!hd_node_is(list, HD_NODE_LIST, error))
        return false;
    size_t size = contents->type->size;
    uint8_t *to = malloc(list->count * size + 1);
    if (!to)
        return hd_fail_no_memory(error);
    contents->kind = HD_CONTENTS_LISTED;
    contents->count = list->count;
    contents->data = contents->storage = to;
    for (const hd_node *item = list->first; item; item = item->next, to += size) {
        uint64_t bits;
        if (!hd_node_is(item, HD_NODE_SCALAR, error))
            return false;
        if (!hd_element_parse(contents->type, item->text, &bits, error))
            return hd_node_blame(item, error);
        memcpy(to, &bits, size);
    }
    return true;
}

static bool read_file(hd_plan *plan, const hd_node *node, hd_contents *contents, hd_error *error)
{
    size_t size;
    contents->storage = hd_plan_read_input(plan, node, HD_NPY_MIB, &size, error);
    if (!contents->storage)
        return false;
    hd_npy array;
    if (!hd_npy_parse(contents->storage, size, &array, error)) {
        hd_error_prepend(error, "%s: ", node->text);
        return hd_node_blame(node, error);
    }
    if (!contents->type)
        contents->type = array.type;
    if (hd_npy_type(contents->type) != array.type)
        return hd_node_fail(
            node, error, "%s holds %s, but the type is %s; save it with astype('%s')", node->text,
            array.type->name, contents->type->name, hd_npy_type(contents->type)->alias);
    contents->kind = HD_CONTENTS_LISTED;
    contents->count = array.count;
    contents->data = array.data;
    return true;
}

static bool read_seed(const hd_node *map, uint64_t default_seed, hd_contents *contents,
                      hd_error *error)
{
    const hd_node *seed = hd_node_find(map, "seed");
    if (contents->kind != HD_CONTENTS_RANDOM)
        return !seed || hd_node_fail(seed, error, "seed has no effect without `init: random`");
    const hd_param param = {"seed", "seed", default_seed, 0, UINT64_MAX, ""};
    return hd_node_number(seed, &param, &contents->value, error);
}

bool hd_contents_read(hd_plan *plan, const hd_node *map, const char *pattern, uint64_t default_seed,
                      hd_contents *contents, hd_error *error)
{
    const hd_node *values = hd_node_find(map, "values"), *file = hd_node_find(map, "file");
    const hd_node *patterned = hd_node_find(map, pattern);
    if (!!values + !!file + !!patterned > 1)
        return hd_node_fail(map, error, "%s: give only one of %s, values and file", map->key,
                            pattern);
    if (!file && !contents->type)
        return hd_node_fail(map, error, "%s needs a type, such as `type: f32`", map->key);
    return (!values || read_values(values, contents, error)) &&
           (!patterned || read_pattern(patterned, contents, error)) &&
           (!file || read_file(plan, file, contents, error)) &&
           read_seed(map, default_seed, contents, error);
}

/* Output `index` of SplitMix64, which needs none of the outputs before it. */
static uint64_t random_at(uint64_t seed, uint64_t index)
{
    uint64_t z = seed + (index + 1) * UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30U)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27U)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31U);
}

uint64_t hd_contents_at(const hd_contents *contents, uint64_t index)
{
    uint64_t bits = 0;
    switch (contents->kind) {
    case HD_CONTENTS_SAME:
        return contents->value;
    case HD_CONTENTS_IOTA:
        return hd_element_from_index(contents->type, index);
    case HD_CONTENTS_RANDOM:
        return hd_element_from_random(contents->type, random_at(contents->value, index));
    case HD_CONTENTS_LISTED:
        memcpy(&bits, contents->data + index * contents->type->size, contents->type->size);
    }
    return bits;
}
