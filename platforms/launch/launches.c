/* `streams:` and `launches:`: priorities, shapes, and arguments checked against the kernel's
 * parameters. */
#include "base/bits.h"
#include "platforms/launch/plan.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { MAX_STREAM = 1023, MAX_LAUNCHES = 1000000, MAX_ARGUMENT_MIB = 512 };

/* A value with a size of its own: an argument, or a field of one. */
typedef struct {
    uint64_t bits;
    unsigned size;
} field;

static bool names_a_buffer(const char *text)
{
    return !isdigit((unsigned char)*text) && !strchr("+-.", *text) &&
           strcasecmp(text, "inf") != 0 && strcasecmp(text, "nan") != 0;
}

/* A buffer's name, or {TYPE: NUMBER}. */
static bool read_field(const hd_plan *plan, const hd_node *node, field *value, hd_error *error)
{
    if (node->kind == HD_NODE_SCALAR && names_a_buffer(node->text)) {
        const hd_buffer *buffer = hd_plan_buffer(plan, node->text, error);
        *value = (field){buffer ? buffer->address : 0, sizeof(hd_address)};
        return buffer;
    }
    if (node->kind != HD_NODE_MAP || node->count != 1)
        return hd_fail(error, HD_ERROR_INPUT,
                       "expected a buffer's name or a number with its type, such as {f32: 1.5}");
    const hd_element_type *type = hd_element_type_named(node->first->key, error);
    value->size = type ? type->size : 0;
    return type && hd_element_parse(type, node->first->text, &value->bits, error);
}

/* Each field on a multiple of its size, as in C. */
static bool pack_struct(const hd_plan *plan, const hd_node *list, const hd_parameter *parameter,
                        uint8_t *bytes, hd_error *error)
{
    uint64_t end = 0, alignment = 1;
    for (const hd_node *node = list->first; node; node = node->next) {
        field value;
        if (!read_field(plan, node, &value, error))
            return false;
        end = hd_round_up(end, value.size) + value.size;
        alignment = hd_max(alignment, value.size);
        if (end <= parameter->size)
            memcpy(bytes + end - value.size, &value.bits, value.size);
    }
    return end == parameter->size || hd_round_up(end, alignment) == parameter->size ||
           hd_fail(error, HD_ERROR_INPUT, "the fields take %zu bytes, and the parameter has %u",
                   (size_t)end, parameter->size);
}

/* Compilers declare every integer unsigned, and some declare floats as mere bits. */
static bool pack_number(const char *text, const hd_parameter *parameter, uint8_t *bytes,
                        hd_error *error)
{
    bool real =
        parameter->type == 'f' || (parameter->type == 'b' && !hd_element_is_integer_text(text));
    const hd_element_type *type = hd_element_type_of(real ? 'f' : 'b', parameter->size);
    if (!type)
        return hd_fail(error, HD_ERROR_INPUT,
                       "the parameter has %u bytes; list its fields, as in [{f32: 1.5}, {s32: 2}]",
                       parameter->size);
    hd_element_type shown = *type;
    char name[16];
    snprintf(name, sizeof name, "%c%u", parameter->type, 8 * parameter->size);
    shown.name = name;
    uint64_t bits;
    if (!hd_element_parse(&shown, text, &bits, error))
        return false;
    memcpy(bytes, &bits, parameter->size);
    return true;
}

static bool pack_argument(const hd_plan *plan, const hd_node *node, const hd_parameter *parameter,
                          uint8_t *bytes, hd_error *error)
{
    if (node->kind == HD_NODE_LIST)
        return pack_struct(plan, node, parameter, bytes, error);
    bool scalar = node->kind == HD_NODE_SCALAR;
    if (scalar && !names_a_buffer(node->text))
        return pack_number(node->text, parameter, bytes, error);
    field value;
    if (!read_field(plan, node, &value, error))
        return false;
    if (scalar && (parameter->type == 'f' || parameter->size != value.size))
        return hd_fail(error, HD_ERROR_INPUT,
                       "%s is a buffer, but the parameter is a .%c%u and holds no address",
                       node->text, parameter->type, 8 * parameter->size);
    if (parameter->size != value.size)
        return hd_fail(error, HD_ERROR_INPUT, "the value takes %u bytes, and the parameter has %u",
                       value.size, parameter->size);
    memcpy(bytes, &value.bits, value.size);
    return true;
}

static bool fail_argument_count(const hd_node *where, const hd_kernel *kernel, size_t given,
                                hd_error *error)
{
    hd_error_set(error, HD_ERROR_INPUT, "%s takes %u argument%s", kernel->name,
                 kernel->parameter_count, kernel->parameter_count == 1 ? "" : "s");
    for (uint32_t i = 0; i < kernel->parameter_count; i++)
        hd_error_append(error, "%s.%c%u%s", i ? ", " : " (", kernel->parameters[i].type,
                        8 * kernel->parameters[i].size,
                        i + 1 == kernel->parameter_count ? ")" : "");
    hd_error_append(error, ", but args has %zu", given);
    return hd_node_blame(where, error);
}

static bool read_arguments(hd_plan *plan, hd_planned_launch *launch, hd_error *error)
{
    const hd_kernel *kernel = launch->request.kernel;
    const hd_node *list = hd_node_find(launch->node, "args");
    if (list && !hd_node_is(list, HD_NODE_LIST, error))
        return false;
    size_t given = list ? list->count : 0;
    if (given != kernel->parameter_count)
        return fail_argument_count(list ? list : launch->node, kernel, given, error);
    const void **arguments = hd_arena_alloc(&plan->arena, given + 1, sizeof *arguments);
    uint8_t *bytes = hd_arena_alloc(&plan->arena, kernel->parameter_bytes + 1, 1);
    if (!arguments || !bytes)
        return hd_fail_no_memory(error);
    launch->request.arguments = arguments;
    size_t i = 0;
    for (const hd_node *node = list ? list->first : NULL; node; node = node->next, i++) {
        const hd_parameter *parameter = &kernel->parameters[i];
        arguments[i] = bytes + parameter->offset;
        if (!pack_argument(plan, node, parameter, bytes + parameter->offset, error)) {
            hd_error_prepend(error, "argument %zu of %s: ", i + 1, kernel->name);
            return hd_node_blame(node, error);
        }
    }
    return true;
}

/* [x], [x, y], [x, y, z], or plain x. */
static bool read_shape(const hd_node *launch, const char *key, hd_dim *shape, hd_error *error)
{
    const hd_param extent = {key, "count", 1, 1, UINT32_MAX, ""};
    const hd_node *node = hd_node_find(launch, key);
    bool list = node && node->kind == HD_NODE_LIST;
    if (!node || node->kind == HD_NODE_MAP || (list && (node->count < 1 || node->count > 3)))
        return hd_node_fail(node ? node : launch, error,
                            "%s needs one to three numbers, as in `%s: [16, 16]`", key, key);
    uint64_t size[3];
    node = list ? node->first : node;
    for (size_t axis = 0; axis < 3; axis++, node = node && list ? node->next : NULL)
        if (!hd_node_number(node, &extent, &size[axis], error))
            return false;
    *shape = (hd_dim){(uint32_t)size[0], (uint32_t)size[1], (uint32_t)size[2]};
    return true;
}

static bool read_number(const hd_node *map, const hd_param *param, uint64_t *value, hd_error *error)
{
    return hd_node_number(hd_node_find(map, param->name), param, value, error);
}

static const hd_planned_stream *find_stream(const hd_plan *plan, uint64_t number)
{
    for (size_t i = 0; i < plan->streams.count; i++)
        if (plan->streams.items[i].number == number)
            return &plan->streams.items[i];
    return NULL;
}

bool hd_plan_add_stream(hd_plan *plan, const hd_node *node, hd_error *error)
{
    static const char *const keys[] = {"priority", NULL};
    static const hd_param number = {"stream", "index", 1, 1, MAX_STREAM, ""};
    hd_planned_stream stream = {.node = node};
    if (!hd_param_parse(&number, node->key, &stream.number, error)) {
        hd_error_prepend(error, "a stream with a priority: ");
        return hd_node_blame(node, error);
    }
    const hd_planned_stream *earlier = find_stream(plan, stream.number);
    if (earlier)
        return hd_node_fail(node, error, "stream %s is already given on line %u; keep one",
                            node->key, earlier->node->line);
    const hd_node *priority = NULL;
    if (!hd_node_check_keys(node, keys, error) ||
        !(priority = hd_node_require(node, "priority", HD_NODE_SCALAR, error)))
        return false;
    uint64_t bits = 0;
    if (!hd_element_parse(hd_element_type_of('s', sizeof(int32_t)), priority->text, &bits, error))
        return hd_node_blame(priority, error);
    stream.priority = (int32_t)bits;
    return hd_list_push(&plan->streams, stream) || hd_fail_no_memory(error);
}

bool hd_plan_add_launch(hd_plan *plan, const hd_node *node, hd_error *error)
{
    static const char *const keys[] = {"kernel", "grid",   "block",       "args", "shared",
                                       "stream", "repeat", "cooperative", NULL};
    static const hd_param shared = {"shared", "byte", 0, 0, HD_GIB, ""};
    static const hd_param stream = {"stream", "index", 0, 0, MAX_STREAM, ""};
    static const hd_param repeat = {"repeat", "time", 1, 1, MAX_LAUNCHES, ""};
    static const hd_param cooperative = {"cooperative", "bool", 0, 0, 1, ""};
    uint64_t is_cooperative = 0;
    const hd_node *name;
    if (!hd_node_check_keys(node, keys, error) ||
        !(name = hd_node_require(node, "kernel", HD_NODE_SCALAR, error)))
        return false;
    hd_planned_launch launch = {.node = node};
    launch.request.kernel = hd_ptx_kernel(plan->ptx, name->text, error);
    if (!launch.request.kernel)
        return hd_node_blame(name, error);
    if (!read_shape(node, "grid", &launch.request.grid, error) ||
        !read_shape(node, "block", &launch.request.block, error) ||
        !read_number(node, &shared, &launch.request.dynamic_shared_bytes, error) ||
        !read_number(node, &stream, &launch.stream, error) ||
        !read_number(node, &cooperative, &is_cooperative, error) ||
        !read_number(node, &repeat, &launch.repeat, error) || !read_arguments(plan, &launch, error))
        return false;
    launch.request.cooperative = is_cooperative;
    plan->launch_total += launch.repeat;
    if (plan->launch_total > MAX_LAUNCHES)
        return hd_node_fail(node, error, "more than %d launches in all", MAX_LAUNCHES);
    plan->argument_bytes += launch.repeat * launch.request.kernel->parameter_bytes;
    if (plan->argument_bytes > MAX_ARGUMENT_MIB * HD_MIB)
        return hd_node_fail(node, error, "the launches' arguments take more than %d MiB in all",
                            MAX_ARGUMENT_MIB);
    return hd_list_push(&plan->launches, launch) || hd_fail_no_memory(error);
}

bool hd_plan_queue(const hd_plan *plan, hd_error *error)
{
    hd_stream newest = 0; /* the GPU numbers streams in order, so the file's numbers are its own */
    for (size_t i = 0; i < plan->launches.count; i++) {
        const hd_planned_launch *launch = &plan->launches.items[i];
        while (newest < launch->stream) {
            const hd_planned_stream *stream = find_stream(plan, newest + 1);
            if (!hd_stream_new(plan->gpu, stream ? stream->priority : 0, true, &newest, error))
                return hd_node_blame(launch->node, error);
        }
        for (uint64_t n = 0; n < launch->repeat; n++)
            if (!hd_stream_launch(plan->gpu, (hd_stream)launch->stream, &launch->request, error))
                return hd_node_blame(launch->node, error);
    }
    return true;
}
