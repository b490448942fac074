/* A sweep's YAML file, read and checked. docs/sweeps.md describes it. */
#pragma once

#include "base/list.h"
#include "platforms/config/config.h"
#include "platforms/config/document.h"

#include <jansson.h>

enum { HD_SWEEP_MAX_RUNS = 1000000, HD_SWEEP_MAX_PARAMS = 64 };

/* Parameters that are linked share an axis. A position along it is a level. */
typedef struct {
    const hd_node *node;
    uint32_t levels;
} hd_axis;

typedef struct {
    const char *name;
    const hd_node *node;
    const hd_param *param;
    size_t axis;
    HD_LIST(uint64_t) values; /* at each level */
} hd_swept;

typedef struct {
    const hd_node *node;
    hd_config *config;    /* the base GPU with what the workload sets */
    json_t *options;      /* of `heddle run` */
    json_t *settings;     /* more of them: the --set that make `config` */
    json_t *command;      /* PROGRAM and its arguments */
    json_t *stamps;       /* of the files that must not change while the sweep runs */
    uint64_t fingerprint; /* of Heddle, the options, the command and its inputs */
    uint64_t source;      /* the part of that which names a .cu file's executable */
} hd_workload;

typedef struct hd_constraint hd_constraint;

typedef enum { HD_DESIGN_GRID, HD_DESIGN_ONE_AT_A_TIME, HD_DESIGN_LATIN_HYPERCUBE } hd_design;

typedef struct {
    hd_arena arena;
    const hd_node *root;
    const char *text, *gpu;
    hd_config *config; /* the base GPU, until points are applied to it */
    HD_LIST(hd_workload) workloads;
    HD_LIST(hd_axis) axes;
    HD_LIST(hd_swept) params;
    HD_LIST(hd_constraint *) constraints;
    uint64_t design, budget, seed;
    double timeout;  /* in seconds, or 0 */
    uint64_t memory; /* in bytes, or 0 */
    struct {
        json_t *options;
        uint64_t runs_per_task, array_size;
    } slurm;
} hd_spec;

/* Makes the file's folder the current one. Free the spec after a failure too. */
bool hd_spec_read(hd_spec *spec, const char *path, hd_error *error);
void hd_spec_free(hd_spec *spec);

/* A point is a level for each axis. */
bool hd_spec_apply(const hd_spec *spec, const uint32_t *point, hd_config *config, hd_error *error);

typedef struct {
    char text[HD_PARAM_TEXT];
} hd_spelling;

hd_spelling hd_swept_spell(const hd_swept *swept, const uint32_t *point);
hd_spelling hd_spec_design_name(const hd_spec *spec);
/* Adds "gpu.clusters=20, l2.size=3MiB" to the message. */
void hd_spec_append_point(const hd_spec *spec, const uint32_t *point, hd_error *error);

/* ---- The file's parts */

bool hd_spec_read_axes(hd_spec *spec, hd_error *error);
bool hd_spec_read_workloads(hd_spec *spec, hd_error *error);

/* Appends one word, or a list of them, to `words`. The node may be NULL. */
bool hd_spec_read_words(const hd_node *node, json_t *words, hd_error *error);
/* Applies a `set:`, which must leave the axes' parameters alone. */
bool hd_spec_apply_settings(const hd_spec *spec, const hd_node *map, hd_config *config,
                            hd_error *error);
/* NULL if no axis has that parameter. */
const hd_swept *hd_spec_find_swept(const hd_spec *spec, const char *name);

hd_constraint *hd_constraint_new(const hd_node *node, const hd_config *config, hd_error *error);
bool hd_constraint_holds(hd_constraint *constraint, const hd_config *config);
void hd_constraint_free(hd_constraint *constraint);
