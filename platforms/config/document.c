/* libyaml's events become nodes here, where depth can be bounded before it costs anything. */
#include "platforms/config/document.h"

#include "base/list.h"
#include "platforms/config/file.h"
#include "platforms/config/suggestion.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

enum { MAX_ANCHORS = 1024, TAB_WIDTH = 8 };

#define NO_BREAK_SPACE "\xc2\xa0"

typedef struct {
    const char *name;
    const hd_node *node;
    uint64_t nodes; /* in it, with its aliases written out */
} anchor;

typedef struct {
    hd_arena *arena;
    const char *name;
    HD_LIST(unsigned char) text;
    HD_LIST(anchor) anchors;
    uint64_t nodes; /* so far, likewise */
    bool has_tabs;  /* in its indentation */
    yaml_parser_t parser;
    yaml_event_t event; /* the latest */
    hd_error *error;
} reader;

/* YAML forbids tabs in indentation, and editors put them there all the same. */
static bool copy_without_indenting_tabs(reader *r, const char *text, size_t size)
{
    bool indenting = true;
    size_t column = 0;
    for (size_t i = 0; i < size; i++) {
        bool expands = indenting && text[i] == '\t';
        r->has_tabs |= expands;
        do {
            if (!hd_list_push(&r->text, (unsigned char)(expands ? ' ' : text[i])))
                return hd_fail_no_memory(r->error);
        } while (++column % TAB_WIDTH && expands);
        if (text[i] == '\n' || text[i] == '\r')
            column = 0;
        indenting = column == 0 || (indenting && (text[i] == ' ' || expands));
    }
    return true;
}

static bool fail_syntax(const reader *r)
{
    const yaml_parser_t *p = &r->parser;
    if (p->error == YAML_MEMORY_ERROR)
        return hd_fail_no_memory(r->error);
    if (p->error == YAML_READER_ERROR) {
        size_t line = 1;
        for (size_t i = 0; i < p->problem_offset && i < r->text.count; i++)
            line += r->text.items[i] == '\n';
        return hd_fail(r->error, HD_ERROR_INPUT, "%s:%zu: %s; save the file as UTF-8 text", r->name,
                       line, p->problem);
    }
    hd_error_set(r->error, HD_ERROR_INPUT, "%s:%zu:%zu: not valid YAML: %s", r->name,
                 p->problem_mark.line + 1, p->problem_mark.column + 1, p->problem);
    if (p->context)
        hd_error_append(r->error, ", %s that starts on line %zu", p->context,
                        p->context_mark.line + 1);
    /* Two causes that an editor does not show. */
    if (memmem(r->text.items, r->text.count, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)))
        hd_error_append(r->error, "; the file has no-break spaces (U+00A0): retype them as spaces");
    else if (r->has_tabs)
        hd_error_append(r->error, "; some lines are indented with tabs: use spaces throughout");
    return false;
}

static bool advance(reader *r)
{
    yaml_event_delete(&r->event);
    return yaml_parser_parse(&r->parser, &r->event) || fail_syntax(r);
}

static const char *keep(reader *r, const yaml_char_t *text)
{
    return hd_arena_text(r->arena, (const char *)text, strlen((const char *)text));
}

static bool read_scalar(reader *r, hd_node *node)
{
    node->text = keep(r, r->event.data.scalar.value);
    if (!node->text)
        return hd_fail_no_memory(r->error);
    return strlen(node->text) == r->event.data.scalar.length ||
           hd_node_fail(node, r->error, "a value holds a NUL character");
}

/* Anchors are known only once their node is complete, so no node can contain itself. */
static bool read_alias(reader *r, hd_node *node)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    for (size_t i = r->anchors.count; i--;) {
        if (strcmp(r->anchors.items[i].name, name) == 0) {
            const hd_node *original = r->anchors.items[i].node;
            node->kind = original->kind;
            node->text = original->text;
            node->count = original->count;
            node->first = original->first;
            r->nodes += r->anchors.items[i].nodes;
            return r->nodes <= HD_DOCUMENT_NODES ||
                   hd_node_fail(node, r->error,
                                "with its aliases written out, the file has more than %d values",
                                HD_DOCUMENT_NODES);
        }
    }
    return hd_node_fail(node, r->error, "*%s refers to no earlier &%s", name, name);
}

static const yaml_char_t *anchor_of(const yaml_event_t *event)
{
    switch (event->type) {
    case YAML_SCALAR_EVENT:
        return event->data.scalar.anchor;
    case YAML_SEQUENCE_START_EVENT:
        return event->data.sequence_start.anchor;
    case YAML_MAPPING_START_EVENT:
        return event->data.mapping_start.anchor;
    default:
        return NULL;
    }
}

static bool read_node(reader *r, unsigned depth, hd_node **result);

static bool read_entry(reader *r, unsigned depth, hd_node **value)
{
    hd_node *key;
    if (!read_node(r, depth, &key) || !hd_node_is(key, HD_NODE_SCALAR, r->error) || !advance(r) ||
        !read_node(r, depth, value))
        return false;
    (*value)->key = key->text;
    (*value)->line = key->line;
    return true;
}

static bool read_children(reader *r, hd_node *node, unsigned depth)
{
    if (depth == HD_DOCUMENT_DEPTH)
        return hd_node_fail(node, r->error, "nested more than %d deep", HD_DOCUMENT_DEPTH);
    node->kind = r->event.type == YAML_MAPPING_START_EVENT ? HD_NODE_MAP : HD_NODE_LIST;
    for (const hd_node **link = &node->first; advance(r); node->count++) {
        if (r->event.type == YAML_MAPPING_END_EVENT || r->event.type == YAML_SEQUENCE_END_EVENT)
            return true;
        hd_node *child;
        if (!(node->kind == HD_NODE_MAP ? read_entry : read_node)(r, depth + 1, &child))
            return false;
        *link = child;
        link = &child->next;
    }
    return false;
}

/* The node that starts with the latest event. */
static bool read_node(reader *r, unsigned depth, hd_node **result)
{
    const yaml_char_t *label = anchor_of(&r->event);
    const char *name = label ? keep(r, label) : NULL;
    hd_node *node = *result = hd_arena_alloc(r->arena, 1, sizeof *node);
    if (!node || (label && !name))
        return hd_fail_no_memory(r->error);
    *node = (hd_node){.line = (unsigned)r->event.start_mark.line + 1, .file = r->name, .text = ""};
    if (r->event.type == YAML_ALIAS_EVENT)
        return read_alias(r, node);
    uint64_t before = r->nodes++;
    if (!(r->event.type == YAML_SCALAR_EVENT ? read_scalar(r, node)
                                             : read_children(r, node, depth)))
        return false;
    if (name && r->anchors.count == MAX_ANCHORS)
        return hd_node_fail(node, r->error, "more than %d anchors", MAX_ANCHORS);
    return !name || hd_list_push(&r->anchors, (anchor){name, node, r->nodes - before}) ||
           hd_fail_no_memory(r->error);
}

static bool is_blank(const hd_node *node)
{
    return node->kind == HD_NODE_SCALAR && !*node->text;
}

/* Blank documents, as a stray `---` makes them, do not count. */
static bool read_stream(reader *r, const hd_node **root)
{
    while (advance(r)) {
        if (r->event.type == YAML_STREAM_END_EVENT)
            return *root || hd_fail(r->error, HD_ERROR_INPUT,
                                    "%s:1: the file is empty; start it with `version: 1`", r->name);
        if (r->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        hd_node *node;
        if (!advance(r) || !read_node(r, 0, &node))
            return false;
        if (is_blank(node))
            continue;
        if (*root)
            return hd_node_fail(node, r->error, "a second YAML document; remove the `---`");
        *root = node;
    }
    return false;
}

static bool check_version(const hd_node *root, hd_error *error)
{
    if (!hd_node_is(root, HD_NODE_MAP, error))
        return false;
    const hd_node *version = hd_node_find(root, "version");
    if (!version)
        return hd_node_fail(root, error, "the file has no version; start it with `version: 1`");
    if (strcmp(version->text, "1") != 0 && strcmp(version->text, "1.0") != 0)
        return hd_node_fail(version, error,
                            "version \"%s\" is unknown; this Heddle reads version 1",
                            version->text);
    return true;
}

const hd_node *hd_document_parse(hd_arena *arena, const char *name, const char *text, size_t size,
                                 hd_error *error)
{
    reader r = {.arena = arena, .name = hd_arena_text(arena, name, strlen(name)), .error = error};
    const hd_node *root = NULL;
    bool ok = ((r.name && yaml_parser_initialize(&r.parser)) || hd_fail_no_memory(error)) &&
              copy_without_indenting_tabs(&r, text, size);
    if (ok) {
        yaml_parser_set_input_string(&r.parser, size ? r.text.items : (const unsigned char *)"",
                                     r.text.count);
        ok = read_stream(&r, &root) && check_version(root, error);
    }
    yaml_event_delete(&r.event);
    yaml_parser_delete(&r.parser);
    free(r.text.items);
    free(r.anchors.items);
    return ok ? root : NULL;
}

const hd_node *hd_document_read(hd_arena *arena, const char *path, hd_error *error)
{
    size_t size;
    char *text = hd_file_read(path, HD_DOCUMENT_MIB, &size, error);
    const hd_node *root = text ? hd_document_parse(arena, path, text, size, error) : NULL;
    free(text);
    return root;
}

void hd_node_locate(const hd_node *node, hd_error *error)
{
    hd_error_prepend(error, "%s:%u: ", node->file, node->line);
}

bool hd_node_is(const hd_node *node, hd_node_kind kind, hd_error *error)
{
    static const char *const wanted[] = {
        [HD_NODE_SCALAR] = "a single value",
        [HD_NODE_LIST] = "a list such as [a, b]",
        [HD_NODE_MAP] = "`name: value` pairs",
    };
    if (is_blank(node) ? kind != HD_NODE_SCALAR : node->kind == kind)
        return true;
    if (node->key)
        return hd_node_fail(node, error, "%s needs %s", node->key, wanted[kind]);
    return hd_node_fail(node, error, "expected %s", wanted[kind]);
}

static bool fail_unknown_key(const hd_node *node, const char *const *keys, hd_error *error)
{
    hd_suggestion suggestion = {.wanted = node->key};
    for (size_t i = 0; keys[i]; i++)
        hd_suggestion_offer(&suggestion, keys[i]);
    hd_error_set(error, HD_ERROR_INPUT, "unknown key \"%.200s\"", node->key);
    if (!hd_suggestion_append(&suggestion, error))
        for (size_t i = 0; keys[i]; i++)
            hd_error_append(error, "%s%s", i ? ", " : "; the keys here are ", keys[i]);
    return hd_node_blame(node, error);
}

bool hd_node_check_keys(const hd_node *map, const char *const *keys, hd_error *error)
{
    if (!hd_node_is(map, HD_NODE_MAP, error))
        return false;
    for (const hd_node *node = map->first; node; node = node->next) {
        const char *const *key = keys;
        while (*key && strcasecmp(*key, node->key) != 0)
            key++;
        if (!*key)
            return fail_unknown_key(node, keys, error);
        const hd_node *first = hd_node_find(map, *key);
        if (first && first != node)
            return hd_node_fail(node, error, "%s is already given on line %u; keep one", *key,
                                first->line);
    }
    return true;
}

const hd_node *hd_node_find(const hd_node *map, const char *key)
{
    const hd_node *node = map->kind == HD_NODE_MAP ? map->first : NULL;
    while (node && strcasecmp(node->key, key) != 0)
        node = node->next;
    return node;
}

const hd_node *hd_node_require(const hd_node *map, const char *key, hd_node_kind kind,
                               hd_error *error)
{
    const hd_node *node = hd_node_find(map, key);
    if (node)
        return hd_node_is(node, kind, error) ? node : NULL;
    hd_error_set(error, HD_ERROR_INPUT, "`%s:` is missing", key);
    hd_node_locate(map, error);
    return NULL;
}

bool hd_node_number(const hd_node *node, const hd_param *param, uint64_t *value, hd_error *error)
{
    if (!node) {
        *value = param->initial;
        return true;
    }
    if (!hd_node_is(node, HD_NODE_SCALAR, error))
        return false;
    if (hd_param_parse(param, node->text, value, error))
        return true;
    hd_error_prepend(error, "%s: ", param->name);
    return hd_node_blame(node, error);
}
