/* Reads a sweep's results.h5, as docs/sweeps.md lays it out. */
#include "base/bits.h"
#include "platforms/report/reader.h"
#include "platforms/report/sweep.h"
#include "ports/param.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TABLE "/results"

/* A hypercube has about one point at each level of a fine axis, so it pools neighbouring levels. */
enum { POINTS_PER_EFFECT = 3 };

typedef struct {
    json_t *sweep;
    json_t *columns; /* {parameter: {unit, axis}} */
    json_t *views;   /* {workload: view} */
    json_t *axes;    /* {axis: {label of a level: {label, order, points []}}} */
} reader;

static void find_file(const char *path, char file[PATH_MAX])
{
    bool has_slash = *path && path[strlen(path) - 1] == '/';
    snprintf(file, PATH_MAX, "%s%sresults.h5", path, has_slash ? "" : "/");
    if (access(file, F_OK) != 0)
        snprintf(file, PATH_MAX, "%s", path);
}

bool hd_is_sweep(const char *path)
{
    char name[PATH_MAX];
    hid_t file = H5I_INVALID_HID;
    hd_error ignored;
    find_file(path, name);
    (void)hd_reader_open(name, &file, &ignored);
    bool is_sweep = H5Lexists(file, TABLE, H5P_DEFAULT) > 0;
    H5Fclose(file);
    return is_sweep;
}

static void find_parameters(const reader *r, hid_t file)
{
    json_t *columns = hd_read_columns(file, TABLE), *axes = hd_read_texts(file, TABLE, "axis");
    size_t index = 0;
    EACH_COLUMN(columns, name) {
        json_t *axis = json_array_get(axes, index++), *column = json_object_get(columns, name);
        if (!json_string_length(axis) || json_object_size(r->columns) == HD_SWEEP_MOST_AXES)
            continue;
        json_object_set(column, "axis", axis);
        json_object_set(r->columns, name, column);
        json_array_append_new(hd_model_array(r->sweep, "params"), json_string(name));
    }
    json_decref(columns);
    json_decref(axes);
}

static json_t *spell(const json_t *row, const char *name, const char *unit)
{
    json_t *value = json_object_get(row, name);
    if (json_is_string(value))
        return json_incref(value);
    char text[HD_PARAM_TEXT];
    hd_param_format(&(hd_param){.unit = unit}, (uint64_t)json_integer_value(value), text);
    return json_string(text);
}

/* Levels go by the value of their first parameter, and then as they come. */
static void enrol(json_t *levels, json_t *level, json_t *point)
{
    const char *label = hd_model_text(level, "label");
    if (!json_object_get(levels, label)) {
        hd_model_add(level, "arrival", (json_int_t)json_object_size(levels));
        json_object_set(levels, label, level);
    }
    json_array_append(hd_model_array(json_object_get(levels, label), "points"), point);
}

static void add_point(const reader *r, const json_t *row)
{
    json_t *point = json_pack("{s[] s[]}", "values", "levels"), *levels = json_object();
    EACH_COLUMN(r->columns, name) {
        const json_t *column = json_object_get(r->columns, name);
        json_t *text = spell(row, name, hd_model_text(column, "unit"));
        json_t *level = hd_model_object(levels, hd_model_text(column, "axis"));
        const char *label = hd_model_text(level, "label");
        if (!*label)
            hd_model_add(level, "order", hd_model_integer(row, name));
        json_object_set_new(
            level, "label",
            json_sprintf("%s%s%s", label, *label ? ", " : "", json_string_value(text)));
        json_array_append_new(json_object_get(point, "values"), text);
        json_array_append_new(hd_model_array(point, "numbers"),
                              json_integer(hd_model_integer(row, name)));
    }
    EACH_COLUMN(levels, axis)
        enrol(hd_model_object(r->axes, axis), json_object_get(levels, axis), point);
    json_decref(levels);
    json_array_append_new(json_object_get(r->sweep, "points"), point);
}

static void take_row(void *context, size_t index, json_t *row)
{
    static const char *const kept[] = {"status",     "cause",     "run",
                                       "bottleneck", "estimated", HD_SWEEP_FIGURES};
    (void)index;
    const reader *r = context;
    json_t *view = hd_model_object(r->views, hd_model_text(row, "workload"));
    json_t *rows = hd_model_array(view, "rows"), *brief = json_object();
    if (json_array_size(rows) == json_array_size(json_object_get(r->sweep, "points")))
        add_point(r, row);
    for (size_t i = 0; i < HD_COUNT(kept); i++)
        if (!json_is_string(json_object_get(row, kept[i])) || *hd_model_text(row, kept[i]))
            hd_model_copy(brief, row, kept[i]);
    const char *reason = hd_model_text(row, "stop_reason");
    if (*reason && strcmp(reason, "finished") != 0)
        json_object_set_new(brief, "cut_short", json_true());
    json_array_append_new(rows, brief);
}

static int compare_levels(const void *a, const void *b)
{
    const json_t *x = *(json_t *const *)a, *y = *(json_t *const *)b;
    const char *by =
        hd_model_integer(x, "order") != hd_model_integer(y, "order") ? "order" : "arrival";
    return (hd_model_integer(x, by) > hd_model_integer(y, by)) -
           (hd_model_integer(x, by) < hd_model_integer(y, by));
}

static json_t *pool_levels(json_t *const *levels, size_t count, size_t pools)
{
    json_t *labels = json_array();
    for (size_t pool = 0; pool < pools; pool++) {
        size_t first = pool * count / pools, last = (pool + 1) * count / pools - 1;
        const char *low = hd_model_text(levels[first], "label"),
                   *high = hd_model_text(levels[last], "label");
        json_array_append_new(labels, first == last ? json_string(low)
                                                    : json_sprintf("%s to %s", low, high));
        for (size_t i = first; i <= last; i++)
            EACH_ROW(json_object_get(levels[i], "points"), point)
                json_array_append_new(json_object_get(point, "levels"),
                                      json_integer((json_int_t)pool));
    }
    return labels;
}

static bool add_axis(const reader *r, const char *name, hd_error *error)
{
    json_t *by_label = json_object_get(r->axes, name);
    json_t **levels = calloc(json_object_size(by_label), sizeof *levels);
    if (!levels)
        return hd_fail_no_memory(error);
    size_t count = 0;
    EACH_COLUMN(by_label, label)
        levels[count++] = json_object_get(by_label, label);
    qsort(levels, count, sizeof *levels, compare_levels);
    size_t pools = count, points = json_array_size(json_object_get(r->sweep, "points"));
    if (strcmp(hd_model_text(r->sweep, "design"), "latin-hypercube") == 0)
        pools = hd_min(count, 2 + points / POINTS_PER_EFFECT / json_object_size(r->axes));
    json_array_append_new(
        hd_model_array(r->sweep, "axes"),
        json_pack("{ss so}", "name", name, "levels", pool_levels(levels, count, pools)));
    free(levels);
    return true;
}

static bool read_table(const reader *r, hid_t file, hd_error *error)
{
    static const char *const attributes[] = {"gpu", "design", "heddle_version"};
    for (size_t i = 0; i < HD_COUNT(attributes); i++)
        json_object_set_new(r->sweep, attributes[i], hd_read_text(file, "/", attributes[i]));
    find_parameters(r, file);
    if (!hd_read_rows(file, TABLE, take_row, (void *)r, error))
        return false;
    bool ok = json_object_size(r->axes) || hd_fail_damaged(error, TABLE);
    EACH_COLUMN(r->axes, name)
        ok = ok && add_axis(r, name, error);
    EACH_COLUMN(r->views, name) {
        json_t *view = json_object_get(r->views, name);
        json_object_set_new(view, "name", json_string(name));
        json_array_append(hd_model_array(r->sweep, "views"), view);
    }
    return ok;
}

json_t *hd_read_sweep(const char *path, hd_error *error)
{
    char name[PATH_MAX];
    find_file(path, name);
    reader r = {json_pack("{so s[]}", "path", hd_model_string(name, strlen(name)), "points"),
                json_object(), json_object(), json_object()};
    hid_t file = H5I_INVALID_HID;
    bool ok = hd_reader_open(name, &file, error) && read_table(&r, file, error);
    H5Fclose(file);
    json_decref(r.columns);
    json_decref(r.views);
    json_decref(r.axes);
    if (ok)
        return r.sweep;
    json_decref(r.sweep);
    hd_error_prepend(error, "%s: ", name);
    return NULL;
}
