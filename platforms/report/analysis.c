#include "platforms/report/analysis.h"

#include "platforms/run/figure.h"

#include <stdlib.h>
#include <string.h>

static void label(json_t *kernel)
{
    const char *name = hd_model_text(kernel, "name");
    char *plain = hd_figure_demangle(name);
    const char *shown = plain ? plain : name;
    json_object_set_new(kernel, "label",
                        json_object_get(kernel, "unfinished")
                            ? json_sprintf("%s (unfinished)", *shown ? shown : "a kernel")
                            : hd_model_string(shown, strlen(shown)));
    if (hd_model_integer(json_object_get(kernel, "sums"), "estimated"))
        json_object_set_new(kernel, "label",
                            json_sprintf("%s (estimated)", hd_model_text(kernel, "label")));
    free(plain);
}

static json_t *remark_on_the_end(const json_t *run)
{
    const char *reason = hd_model_text(run, "stop_reason");
    if (strcmp(reason, "finished") == 0)
        return json_string("");
    if (strcmp(reason, "running") == 0)
        return json_string("This is a snapshot of a run that was still going.");
    if (strcmp(reason, "killed") == 0)
        return json_string("The run was killed; these are the figures up to then.");
    return json_sprintf("The run stopped early (%s); these are the figures up to then.", reason);
}

static json_t *remark(const json_t *run)
{
    json_t *end = remark_on_the_end(run);
    const char *skipped =
        hd_model_integer(run, "skipped") ? " Launches that were not timed are left out." : "";
    const char *estimated =
        hd_model_integer(run, "estimated")
            ? " Cycles and counters are in part estimates, extrapolated from kernels' first blocks."
            : "";
    const char *first = json_string_value(end);
    json_t *whole = json_sprintf("%s%s%s", first, skipped + (*skipped && !*first),
                                 estimated + (*estimated && !*first && !*skipped));
    json_decref(end);
    return whole;
}

static const char *advice(const json_t *run)
{
    if (strcmp(hd_model_text(run, "mode"), "functional") == 0)
        return "For cycles, bottlenecks and slow lines, run again without --functional.";
    if (!json_object_get(run, "reasons"))
        return "For stall reasons and the slow line, run again with `heddle run --profile --stats "
               "FILE.h5`.";
    EACH_ROW(json_object_get(run, "kernels"), kernel)
        if (json_object_get(kernel, "source_lines"))
            return "";
    return "For lines of CUDA source as well, compile with `nvcc -lineinfo`.";
}

void hd_analyse(json_t *run)
{
    json_object_set_new(run, "metric_columns", hd_metric_columns());
    json_object_set_new(run, "core_hertz", json_real(hd_model_parameter(run, "clock.core")));
    json_object_set_new(run, "remark", remark(run));
    json_object_set_new(run, "advice", json_string(advice(run)));
    EACH_ROW(json_object_get(run, "kernels"), kernel) {
        label(kernel);
        hd_measure(run, kernel);
        hd_find_bottleneck(run, kernel);
        hd_find_slow_line(run, kernel);
    }
}

static json_t *compare_configs(const json_t *before, const json_t *after)
{
    json_t *old = json_object_get(before, "config"), *new = json_object_get(after, "config");
    json_t *changes = json_array(), *names = json_copy(old);
    json_object_update(names, new);
    EACH_COLUMN(names, name) {
        const char *was = hd_model_text(old, name), *is = hd_model_text(new, name);
        if (strcmp(was, is) != 0)
            json_array_append_new(
                changes, json_pack("{ss ss ss}", "name", name, "before", was, "after", is));
    }
    json_decref(names);
    return changes;
}

/* Kernels are paired by name, but a lone kernel is compared whatever it has been renamed to. */
static json_t *pair_kernels(const json_t *before, const json_t *after)
{
    const json_t *kernels[] = {json_object_get(before, "kernels"),
                               json_object_get(after, "kernels")};
    bool are_lone = json_array_size(kernels[0]) == 1 && json_array_size(kernels[1]) == 1;
    json_t *pairs = json_array(), *by_name = json_object();
    for (size_t side = 0; side < 2; side++) {
        const char *slot = side ? "after" : "before";
        EACH_ROW(kernels[side], kernel) {
            const char *name = are_lone ? "" : hd_model_text(kernel, "name");
            json_t *pair = json_object_get(by_name, name);
            if (!pair || !json_is_null(json_object_get(pair, slot))) {
                pair = json_pack("{sn sn}", "before", "after");
                json_array_append_new(pairs, pair);
                if (!json_object_get(by_name, name))
                    json_object_set(by_name, name, pair);
            }
            hd_model_copy(pair, kernel, "label");
            json_object_set(pair, slot, json_object_get(kernel, "index"));
        }
    }
    json_decref(by_name);
    return pairs;
}

json_t *hd_compare(const json_t *before, const json_t *after)
{
    return json_pack("{so so}", "config", compare_configs(before, after), "kernels",
                     pair_kernels(before, after));
}
