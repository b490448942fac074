/* A YAML file as a tree whose nodes know their place: for configurations and launch files. */
#pragma once

#include "base/arena.h"
#include "ports/param.h"

enum { HD_DOCUMENT_MIB = 16, HD_DOCUMENT_DEPTH = 16, HD_DOCUMENT_NODES = 1 << 24 };

typedef enum { HD_NODE_SCALAR, HD_NODE_LIST, HD_NODE_MAP } hd_node_kind;

typedef struct hd_node hd_node;
struct hd_node {
    hd_node_kind kind;
    unsigned line; /* of the key, if there is one */
    const char *file;
    const char *key;  /* in a map, else NULL */
    const char *text; /* of a scalar, else "" */
    size_t count;     /* children of a list or map */
    const hd_node *first, *next;
};

/* The root: a map that says `version: 1`. It lives in `arena`. */
const hd_node *hd_document_parse(hd_arena *arena, const char *name, const char *text, size_t size,
                                 hd_error *error);
const hd_node *hd_document_read(hd_arena *arena, const char *path, hd_error *error);

/* Puts "FILE:LINE: " before the message. */
void hd_node_locate(const hd_node *node, hd_error *error);

/* Always false. */
#define hd_node_blame(node, error) (hd_node_locate(node, error), false)
#define hd_node_fail(node, error, ...) \
    (hd_error_set(error, HD_ERROR_INPUT, __VA_ARGS__), hd_node_blame(node, error))

/* A key with nothing after it passes for an empty list or map, but not for a scalar. */
bool hd_node_is(const hd_node *node, hd_node_kind kind, hd_error *error);

/* A map whose keys are all in `keys`, which ends in NULL, and appear once. Case is ignored. */
bool hd_node_check_keys(const hd_node *map, const char *const *keys, hd_error *error);
/* NULL if there is none. */
const hd_node *hd_node_find(const hd_node *map, const char *key);
const hd_node *hd_node_require(const hd_node *map, const char *key, hd_node_kind kind,
                               hd_error *error);

/* Reads a number as a parameter's. Without a node, gives its initial value. */
bool hd_node_number(const hd_node *node, const hd_param *param, uint64_t *value, hd_error *error);
