/* What a sweep's report concludes: the Pareto front, and the effect of each axis. */
#include "base/bits.h"
#include "platforms/report/program.h"
#include "platforms/report/sweep.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const figures[] = {HD_SWEEP_FIGURES};

static bool is_ok(const json_t *row)
{
    return strcmp(hd_model_text(row, "status"), "ok") == 0;
}

/* ---- All workloads together */

static json_t *row_at(const json_t *view, size_t point)
{
    return json_array_get(json_object_get(view, "rows"), point);
}

/* The geometric mean, which weighs workloads equally however long they are. A power budget must
 * hold for each of them, so power is the highest. */
static void combine_figure(json_t *row, const json_t *views, size_t point, const char *figure)
{
    double logs = 0, most = 0;
    EACH_ROW(views, view) {
        double value = hd_model_number(row_at(view, point), figure);
        logs += log(value);
        most = fmax(most, value);
    }
    bool takes_most = strcmp(figure, "power_watts") == 0 || strcmp(figure, "area_mm2") == 0;
    if (isfinite(logs))
        json_object_set_new(
            row, figure, json_real(takes_most ? most : exp(logs / (double)json_array_size(views))));
}

static json_t *combine(const json_t *views, size_t point)
{
    json_t *row = json_pack("{ss}", "status", "ok");
    EACH_ROW(views, view) {
        const json_t *part = row_at(view, point);
        hd_model_copy(row, part, "estimated");
        hd_model_copy(row, part, "cut_short");
        if (!is_ok(part))
            hd_model_copy(row, part, "status");
    }
    for (size_t i = 0; i < HD_COUNT(figures); i++)
        combine_figure(row, views, point, figures[i]);
    return row;
}

static bool has_result(const json_t *view)
{
    EACH_ROW(json_object_get(view, "rows"), row)
        if (is_ok(row))
            return true;
    return false;
}

/* A workload that failed everywhere would leave no point to compare. */
static json_t *combine_views(json_t *views)
{
    json_t *sound = json_array();
    EACH_ROW(views, view)
        if (has_result(view))
            json_array_append(sound, view);
    if (!json_array_size(sound))
        json_array_extend(sound, views);
    bool is_all = json_array_size(sound) == json_array_size(views);
    json_t *all =
        json_pack("{ss sb}", "name", is_all ? "all workloads" : "the workloads that have results",
                  "is_combined", true);
    EACH_ROW(json_object_get(json_array_get(views, 0), "rows"), row)
        json_array_append_new(hd_model_array(all, "rows"), combine(sound, row_index));
    json_decref(sound);
    return all;
}

/* ---- The front */

typedef struct {
    double cost[HD_SWEEP_OBJECTIVES];
    size_t point;
} candidate;

static int compare_candidates(const void *a, const void *b)
{
    const candidate *x = a, *y = b;
    for (size_t i = 0; i < HD_SWEEP_OBJECTIVES; i++)
        if (x->cost[i] != y->cost[i])
            return x->cost[i] < y->cost[i] ? -1 : 1;
    return x->point < y->point ? -1 : 1;
}

static bool dominates(const candidate *a, const candidate *b)
{
    bool is_better = false;
    for (size_t i = 0; i < HD_SWEEP_OBJECTIVES; i++) {
        if (a->cost[i] > b->cost[i])
            return false;
        is_better |= a->cost[i] < b->cost[i];
    }
    return is_better;
}

/* Fastest first. In that order only a point that is already on the front can dominate the next. */
static json_t *find_front(const json_t *rows)
{
    candidate *all = hd_allocate_or_exit(json_array_size(rows) * sizeof *all);
    size_t count = 0, kept = 0;
    EACH_ROW(rows, row) {
        all[count].point = row_index;
        for (size_t i = 0; i < HD_SWEEP_OBJECTIVES; i++)
            all[count].cost[i] = hd_model_number(row, figures[i]);
        count += is_ok(row) && all[count].cost[0] > 0;
    }
    qsort(all, count, sizeof *all, compare_candidates);
    json_t *front = json_array();
    for (size_t i = 0; i < count; i++) {
        size_t rival = kept;
        while (rival && !dominates(&all[rival - 1], &all[i]))
            rival--;
        if (!rival) {
            json_array_append_new(front, json_integer((json_int_t)all[i].point));
            all[kept++] = all[i];
        }
    }
    free(all);
    return front;
}

/* ---- Effects
 *
 * A figure is fitted as a product with one factor for each axis's level, by least squares on its
 * logarithm. On a full grid those are the geometric means at each level. Unlike them, the fit is
 * not misled where constraints, failures or the design have left points out. */

typedef struct {
    double effect, residuals;
    size_t samples;
} term;

typedef struct {
    size_t samples, axes;
    size_t first[HD_SWEEP_MOST_AXES + 1]; /* of each axis's terms */
    term *terms;
    term **terms_of;  /* [sample][axis] */
    double *residual; /* [sample] */
} fit;

static void add_sample(fit *f, const json_t *point, double value)
{
    EACH_ROW(json_object_get(point, "levels"), level) {
        term *t = &f->terms[f->first[level_index] + (size_t)json_integer_value(level)];
        f->terms_of[f->samples * f->axes + level_index] = t;
        t->samples++;
    }
    f->residual[f->samples++] = log(value);
}

/* Moves each level's mean residual into its effect, and gives the largest move. */
static double refit_axis(const fit *f, size_t axis)
{
    for (size_t i = 0; i < f->samples; i++)
        f->terms_of[i * f->axes + axis]->residuals += f->residual[i];
    for (size_t i = 0; i < f->samples; i++) {
        const term *t = f->terms_of[i * f->axes + axis];
        f->residual[i] -= t->residuals / (double)t->samples;
    }
    double largest = 0;
    for (term *t = f->terms + f->first[axis]; t < f->terms + f->first[axis + 1]; t++) {
        double move = hd_share(t->residuals, (double)t->samples);
        t->effect += move;
        t->residuals = 0;
        largest = fmax(largest, fabs(move));
    }
    return largest;
}

static void converge(const fit *f)
{
    enum { MOST_STEPS = 200000000 };
    static const double settled = 1e-9;
    double largest = INFINITY;
    for (size_t steps = 0; largest > settled && steps < MOST_STEPS; steps += f->axes * f->samples) {
        largest = 0;
        for (size_t axis = 0; axis < f->axes; axis++)
            largest = fmax(largest, refit_axis(f, axis));
    }
}

/* Relative to the first level that has a result. */
static json_t *factors_of(const fit *f, size_t axis)
{
    json_t *factors = json_array();
    const term *base = NULL;
    for (const term *t = f->terms + f->first[axis]; t < f->terms + f->first[axis + 1]; t++) {
        base = base || !t->samples ? base : t;
        json_array_append_new(factors,
                              t->samples ? json_real(exp(t->effect - base->effect)) : json_null());
    }
    return factors;
}

static json_t *find_effects(const json_t *sweep, const json_t *rows, const char *figure)
{
    const json_t *axes = json_object_get(sweep, "axes"), *points = json_object_get(sweep, "points");
    fit f = {.axes = json_array_size(axes)};
    EACH_ROW(axes, axis)
        f.first[axis_index + 1] =
            f.first[axis_index] + json_array_size(json_object_get(axis, "levels"));
    f.terms = hd_allocate_or_exit(f.first[f.axes] * sizeof *f.terms);
    memset(f.terms, 0, f.first[f.axes] * sizeof *f.terms);
    f.terms_of = hd_allocate_or_exit(json_array_size(rows) * f.axes * sizeof *f.terms_of);
    f.residual = hd_allocate_or_exit(json_array_size(rows) * sizeof *f.residual);
    EACH_ROW(rows, row)
        if (is_ok(row) && hd_model_number(row, figure) > 0)
            add_sample(&f, json_array_get(points, row_index), hd_model_number(row, figure));
    converge(&f);
    json_t *effects = json_array();
    for (size_t axis = 0; axis < f.axes; axis++)
        json_array_append_new(effects, factors_of(&f, axis));
    free(f.terms);
    free(f.terms_of);
    free(f.residual);
    return effects;
}

void hd_analyse_sweep(json_t *sweep)
{
    json_t *views = json_object_get(sweep, "views");
    if (json_array_size(views) > 1)
        json_array_insert_new(views, 0, combine_views(views));
    EACH_ROW(views, view) {
        const json_t *rows = json_object_get(view, "rows");
        json_object_set_new(view, "front", find_front(rows));
        for (size_t i = 0; i < HD_COUNT(figures); i++)
            json_object_set_new(hd_model_object(view, "effects"), figures[i],
                                find_effects(sweep, rows, figures[i]));
    }
}
