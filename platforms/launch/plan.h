/* A launch file that has been read and checked, and whose buffers lie in device memory. */
#pragma once

#include "base/list.h"
#include "platforms/config/document.h"
#include "platforms/launch/element.h"
#include "platforms/run/run.h"

/* What a buffer starts with, or should end with. Patterns take no host memory. */
typedef struct {
    enum { HD_CONTENTS_SAME, HD_CONTENTS_IOTA, HD_CONTENTS_RANDOM, HD_CONTENTS_LISTED } kind;
    const hd_element_type *type;
    uint64_t value;      /* the bits of every element, or the seed */
    uint64_t count;      /* of listed elements */
    const uint8_t *data; /* the listed elements, inside `storage` */
    void *storage;       /* to be freed */
} hd_contents;

/* A buffer, or a variable of the module. */
typedef struct {
    const hd_node *node; /* its key is the name */
    const hd_element_type *type;
    uint64_t count;
    hd_address address;
} hd_buffer;

typedef struct {
    const hd_node *node;
    hd_launch_request request;
    uint64_t stream, repeat;
} hd_planned_launch;

typedef struct {
    const hd_node *node;
    const hd_buffer *buffer;
    uint64_t first, count;
    hd_contents contents;
    double tolerance, relative_tolerance;
} hd_expectation;

typedef struct {
    const hd_buffer *buffer;
    const char *path;
} hd_save;

typedef struct {
    const hd_node *node;
    uint64_t number;
    int priority;
} hd_planned_stream;

typedef struct {
    hd_run *run;
    hd_gpu *gpu;
    const hd_run_options *options;
    hd_arena arena;
    hd_ptx *ptx;
    HD_LIST(const char *) inputs;
    HD_LIST(hd_buffer) buffers;
    HD_LIST(hd_planned_stream) streams;
    HD_LIST(hd_planned_launch) launches;
    uint64_t launch_total, argument_bytes; /* repeats included */
    HD_LIST(hd_expectation) expectations;
    HD_LIST(hd_save) saves;
} hd_plan;

enum { HD_PLAN_CHUNK = 32768 }; /* bytes moved to or from the device at a time */

/* ---- paths.c */

/* The path that `node` gives, as seen from the launch file. It lives as long as the plan. */
const char *hd_plan_path(hd_plan *plan, const hd_node *node, hd_error *error);
/* Notes that the run reads `path`, so that nothing is written there. */
bool hd_plan_protect(hd_plan *plan, const char *path, hd_error *error);
/* The bytes of the file that `node` names, to be freed. */
char *hd_plan_read_input(hd_plan *plan, const hd_node *node, size_t limit_mib, size_t *size,
                         hd_error *error);

/* ---- contents.c */

/* From `values`, `file` or the key `pattern`; zeros if there is none. `contents->type` may be NULL
 * if a file gives it. Free the storage even after a failure. */
bool hd_contents_read(hd_plan *plan, const hd_node *map, const char *pattern, uint64_t default_seed,
                      hd_contents *contents, hd_error *error);
uint64_t hd_contents_at(const hd_contents *contents, uint64_t index);

/* ---- buffers.c */

bool hd_plan_add_buffer(hd_plan *plan, const hd_node *node, hd_error *error);
bool hd_plan_add_variable(hd_plan *plan, const hd_node *node, hd_error *error);
/* The message names no place. */
const hd_buffer *hd_plan_buffer(const hd_plan *plan, const char *name, hd_error *error);

/* ---- launches.c */

bool hd_plan_add_stream(hd_plan *plan, const hd_node *node, hd_error *error);
bool hd_plan_add_launch(hd_plan *plan, const hd_node *node, hd_error *error);
bool hd_plan_queue(const hd_plan *plan, hd_error *error);

/* ---- outcome.c */

bool hd_plan_add_expectation(hd_plan *plan, const hd_node *node, hd_error *error);
bool hd_plan_add_save(hd_plan *plan, const hd_node *node, hd_error *error);
/* Saves buffers and checks expectations. Each failure goes to the run. */
void hd_plan_conclude(const hd_plan *plan);
