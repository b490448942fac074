/* Presets and configuration files: a base, and the values that differ from it. */
#include "platforms/config/document.h"
#include "platforms/config/file.h"
#include "platforms/config/values.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

/* One file, being applied. */
typedef struct {
    hd_config *config;
    bool by_user;
    unsigned *lines; /* where each parameter was set, or 0 */
    hd_error *error;
} layer;

static bool is_group(const hd_config *config, const char *name)
{
    for (size_t g = 0; g < hd_config_group_count(config); g++)
        if (strcasecmp(hd_config_group_at(config, g).name, name) == 0)
            return true;
    return false;
}

static bool apply_node(const layer *l, const hd_node *node, const char *prefix)
{
    char name[256];
    if (snprintf(name, sizeof name, "%s%s%s", prefix, *prefix ? "." : "", node->key) >=
        (int)sizeof name)
        return hd_node_fail(node, l->error, "unknown parameter \"%.40s...\"", name);
    if (is_group(l->config, name) && !hd_node_is(node, HD_NODE_MAP, l->error))
        return false;
    if (is_group(l->config, name) || (node->kind == HD_NODE_MAP && node->count)) {
        for (const hd_node *child = node->first; child; child = child->next)
            if (!apply_node(l, child, name))
                return false;
        return true;
    }
    if (node->kind == HD_NODE_LIST)
        return hd_node_fail(node, l->error, "%s: a parameter takes one value, not a list", name);
    size_t position;
    if (!hd_config_assign(l->config, name, node->text, l->by_user, &position, l->error))
        return hd_node_blame(node, l->error);
    if (l->lines[position])
        return hd_node_fail(node, l->error, "%s is already set on line %u; keep one", name,
                            l->lines[position]);
    l->lines[position] = node->line;
    return true;
}

static bool apply_source(hd_config *config, hd_arena *arena, const char *gpu, const hd_node *from,
                         hd_error *error);

static bool apply_document(hd_config *config, hd_arena *arena, const hd_node *root, bool by_user,
                           hd_error *error)
{
    const hd_node *version = hd_node_find(root, "version"), *base = hd_node_find(root, "base");
    if (base && !(hd_node_is(base, HD_NODE_SCALAR, error) &&
                  apply_source(config, arena, base->text, base, error)))
        return false;
    if (!base && by_user && !apply_source(config, arena, HD_DEFAULT_PRESET, NULL, error))
        return false;
    const hd_node *plugins = hd_node_find(root, "plugins");
    if (plugins && !hd_config_read_plugins(config, plugins, error))
        return false;
    layer l = {config, by_user, hd_arena_alloc(arena, config->count, sizeof *l.lines), error};
    if (!l.lines)
        return hd_fail_no_memory(error);
    for (const hd_node *node = root->first; node; node = node->next) {
        if (node == version || node == base || node == plugins)
            continue;
        const hd_node *first = strcasecmp(node->key, "version") == 0   ? version
                               : strcasecmp(node->key, "base") == 0    ? base
                               : strcasecmp(node->key, "plugins") == 0 ? plugins
                                                                       : NULL;
        if (first)
            return hd_node_fail(node, error, "%s is already given on line %u; keep one", node->key,
                                first->line);
        if (!apply_node(&l, node, ""))
            return false;
    }
    return true;
}

bool hd_config_came_from(const hd_config *config, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return false;
    for (size_t i = 0; i < config->file_count; i++)
        if (config->files[i].device == status.st_dev && config->files[i].inode == status.st_ino)
            return true;
    return false;
}

bool hd_config_note_file(hd_config *config, const char *path, hd_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        hd_error_set(error, HD_ERROR_INPUT, "\"%s\" is neither a preset nor a file", path);
        for (size_t i = 0; hd_preset_at(i); i++)
            hd_error_append(error, "%s%s", i ? ", " : "; the presets are ", hd_preset_at(i)->name);
        return false;
    }
    if (hd_config_came_from(config, path))
        return hd_fail(error, HD_ERROR_INPUT, "%s is its own base; end the chain with a preset",
                       path);
    if (config->file_count == HD_CONFIG_CHAIN)
        return hd_fail(error, HD_ERROR_INPUT, "more than %d files in a chain of bases",
                       HD_CONFIG_CHAIN);
    config->files[config->file_count].device = status.st_dev;
    config->files[config->file_count++].inode = status.st_ino;
    return true;
}

static bool apply_file(hd_config *config, hd_arena *arena, const char *path, hd_error *error)
{
    if (hd_file_has_extension(path, ".config"))
        return apply_source(config, arena, HD_DEFAULT_PRESET, NULL, error) &&
               hd_gpgpusim_read(config, path, error);
    const hd_node *root = hd_document_read(arena, path, error);
    return root && apply_document(config, arena, root, true, error);
}

/* `from` is the `base:` that names `gpu`, if one does. */
static bool apply_source(hd_config *config, hd_arena *arena, const char *gpu, const hd_node *from,
                         hd_error *error)
{
    for (size_t i = 0; hd_preset_at(i); i++) {
        if (strcasecmp(hd_preset_at(i)->name, gpu) == 0) {
            const char *text = hd_preset_at(i)->text;
            const hd_node *root = hd_document_parse(arena, gpu, text, strlen(text), error);
            return root && apply_document(config, arena, root, false, error);
        }
    }
    char *path = hd_file_beside(from ? from->file : "", gpu);
    if (!path)
        return hd_fail_no_memory(error);
    bool ok = hd_config_note_file(config, path, error);
    if (!ok && from)
        hd_node_locate(from, error);
    ok = ok && apply_file(config, arena, path, error);
    free(path);
    return ok;
}

static hd_config *keep_if(bool ok, hd_config *config, hd_arena *arena)
{
    hd_arena_free(arena);
    if (ok)
        return config;
    hd_config_free(config);
    return NULL;
}

hd_config *hd_config_new(const char *gpu, hd_error *error)
{
    hd_arena arena = {0};
    hd_config *config = hd_config_allocate(gpu, error);
    return keep_if(config && apply_source(config, &arena, gpu, NULL, error), config, &arena);
}

hd_config *hd_config_parse(const char *name, const char *text, hd_error *error)
{
    hd_arena arena = {0};
    const hd_node *root = hd_document_parse(&arena, name, text, strlen(text), error);
    hd_config *config = root ? hd_config_allocate(name, error) : NULL;
    return keep_if(config && apply_document(config, &arena, root, true, error), config, &arena);
}
