/* The inside of a configuration, shared by the files that read values into one. */
#pragma once

#include "platforms/config/config.h"
#include "platforms/config/document.h"
#include "platforms/config/plugins.h"
#include "platforms/gpgpusim/gpgpusim.h"

#include <limits.h>
#include <stdio.h>
#include <sys/types.h>

enum { HD_CONFIG_CHAIN = 8 }; /* a file and its bases */

/* One allocation, so that copying it is copying bytes, and sharing its plugins. */
struct hd_config {
    char name[PATH_MAX];
    char kernel_name[HD_KERNEL_NAME_BYTES];
    struct {
        dev_t device;
        ino_t inode;
    } files[HD_CONFIG_CHAIN];
    size_t file_count;
    hd_gpgpusim_options gpgpusim;
    hd_loaded_plugin *plugins[HD_MAX_PLUGINS];
    size_t plugin_count;
    size_t count, capacity; /* of values, with room for those of plugins */
    /* `capacity` values, group by group; then, for each, whether the user has set it. */
    uint64_t values[];
};

/* With every parameter at its initial value. */
hd_config *hd_config_allocate(const char *name, hd_error *error);
/* Sets a value, and gives its position. */
bool hd_config_assign(hd_config *config, const char *name, const char *value, bool by_user,
                      size_t *position, hd_error *error);
/* Sets a parameter that exists, for the user, if the value is in its range. */
bool hd_config_assign_number(hd_config *config, const char *name, uint64_t value, hd_error *error);
/* `with` is a changed copy of `config`. */
void hd_config_overwrite(hd_config *config, const hd_config *with);
/* Records that the file is being read. Fails if it is missing, or has been read already. */
bool hd_config_note_file(hd_config *config, const char *path, hd_error *error);

/* Writes text as a YAML string. */
void hd_config_quote(const char *text, FILE *out);

/* ---- plugins.c */

/* Loads those of a file's `plugins:`, and gives their parameters their initial values. */
bool hd_config_read_plugins(hd_config *config, const hd_node *plugins, hd_error *error);
void hd_config_write_plugins(const hd_config *config, FILE *yaml);
