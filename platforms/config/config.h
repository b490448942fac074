/* A GPU's configuration: a value for every parameter of every class in the catalog. */
#pragma once

#include "ports/param.h"

#include <heddle/heddle.h>
#include <string.h>

/* The parameters called "NAME.*". */
typedef struct {
    const char *name, *help;
    const hd_param_table *params;
} hd_param_group;

/* Every group, in the order of the manual. platforms/gpu/catalog.c lists them. */
size_t hd_catalog_count(void);
hd_param_group hd_catalog_group(size_t index);
/* Checks the rules that tie parameters to each other. */
bool hd_catalog_check(const hd_config *config, hd_error *error);

/* The catalog's groups, and then those of the configuration's plugins. */
size_t hd_config_group_count(const hd_config *config);
hd_param_group hd_config_group_at(const hd_config *config, size_t index);

hd_config *hd_config_copy(const hd_config *config, hd_error *error);
/* The preset's name or the file's, for people to read. */
const char *hd_config_name(const hd_config *config);
/* The values of one group, in the order of its table. The group must exist. */
const uint64_t *hd_config_group(const hd_config *config, const char *group);
/* One value, such as "l2.size", which must exist. */
uint64_t hd_config_get(const hd_config *config, const char *name);
static inline double hd_config_real(const hd_config *config, const char *name)
{
    return (double)hd_config_get(config, name);
}
/* Whether there is such a parameter. */
bool hd_config_has(const hd_config *config, const char *name);
enum { HD_KERNEL_NAME_BYTES = 1024 };
static inline bool hd_param_is_text(const hd_param *param)
{
    return strcmp(param->unit, "text") == 0;
}

/* filter.kernel_name, the one parameter that is text. */
const char *hd_config_kernel_name(const hd_config *config);
/* The parameter of that name, or NULL. */
const hd_param *hd_config_param(const hd_config *config, const char *name, hd_error *error);
/* A complete configuration file, to be freed; NULL if the host is out of memory. */
char *hd_config_yaml(const hd_config *config);
/* Reads such a file from memory. */
hd_config *hd_config_parse(const char *name, const char *text, hd_error *error);
/* Likewise, in a form that only this build of Heddle reads. */
char *hd_config_pack(const hd_config *config, size_t *size);
hd_config *hd_config_unpack(const char *name, const char *packed, size_t size, hd_error *error);

/* As hd_config_set, but gives way to a value that the user has set, in a file or by name. */
bool hd_config_set_default(hd_config *config, const char *name, const char *value, hd_error *error);
/* Whether the file at `path` was read to make this configuration. */
bool hd_config_came_from(const hd_config *config, const char *path);

typedef struct {
    const char *name, *text;
} hd_preset;

/* Also the base of a file that names none. */
#define HD_DEFAULT_PRESET "v100"

/* NULL past the last. */
const hd_preset *hd_preset_at(size_t index);
