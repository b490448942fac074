/* What each line costs, and the costliest: slow [{place, text, share, cause}], which has the line
 * of CUDA source if that is known, and then the line of PTX.
 *
 * A load's wait shows at the line that uses its result, and a full pipe at whichever access comes
 * next. Neither is the line to change, so a line's `cost` has the profile's `caused` in their
 * place. The costs of a kernel's lines still add up to the scheduler cycles that it had a warp in.
 */
#include "platforms/report/analysis.h"

#include "base/bits.h"

#include <string.h>

static const double wasteful = 2; /* sectors moved for each that is needed */

static const struct {
    const char *name, *phrase;
    bool has_a_cause; /* counted once more, in `caused` */
} reasons[] = {
    {"issued", "issuing instructions", false},
    {"memory_dependency", "waiting for loads", true},
    {"shared_dependency", "waiting for shared memory", true},
    {"execution_dependency", "waiting for earlier results", false},
    {"barrier", "waiting at a barrier", false},
    {"fence", "waiting at a fence", false},
    {"branch", "waiting for a branch", false},
    {"unit_busy", "waiting for a busy unit", false},
    {"shared_pipe_full", "waiting for the shared-memory pipe", true},
    {"memory_pipe_full", "waiting for the coalescer", true},
};

static size_t find_reason(const char *name)
{
    size_t i = 0;
    while (i < HD_COUNT(reasons) && strcmp(reasons[i].name, name) != 0)
        i++;
    return i;
}

static bool has_a_cause(const char *reason)
{
    size_t i = find_reason(reason);
    return i < HD_COUNT(reasons) && reasons[i].has_a_cause;
}

static const char *phrase(const char *reason)
{
    size_t i = find_reason(reason);
    return i < HD_COUNT(reasons) ? reasons[i].phrase : reason;
}

static const json_t *file_of(const json_t *run, const json_t *line, const char *level)
{
    char column[32];
    snprintf(column, sizeof column, "%s_file", level);
    return hd_model_row(json_object_get(run, "files"), line, column);
}

static json_int_t number_of(const json_t *line, const char *level)
{
    char column[32];
    snprintf(column, sizeof column, "%s_line", level);
    return hd_model_integer(line, column);
}

const char *hd_line_text(const json_t *run, const json_t *line, const char *level)
{
    const json_t *lines = json_object_get(file_of(run, line, level), "text");
    const char *text = json_string_value(json_array_get(lines, (size_t)number_of(line, level) - 1));
    return text ? text + strspn(text, " \t") : "";
}

/* What the line does that costs time, or else what the schedulers do there. */
static json_t *diagnose(const json_t *run, const json_t *line)
{
    const char *worst = "issued";
    EACH_COLUMN(json_object_get(run, "reasons"), reason)
        if (!has_a_cause(reason) && hd_model_number(line, reason) > hd_model_number(line, worst))
            worst = reason;
    if (hd_model_number(line, "caused") <= hd_model_number(line, worst))
        return json_string(phrase(worst));

    double conflicts = hd_model_number(line, "bank_conflicts");
    double shared = hd_model_number(line, "shared_accesses");
    double sectors = hd_model_number(line, "sectors"),
           ideal = hd_model_number(line, "ideal_sectors");
    double accesses = hd_model_number(line, "accesses"), loads = hd_model_number(line, "loads");
    if (shared > 0 && conflicts >= shared && conflicts >= hd_model_number(line, "requests"))
        return json_sprintf("bank conflicts, which add %.1f cycles to each access",
                            conflicts / shared);
    if (ideal > 0 && sectors >= wasteful * ideal)
        return json_sprintf("uncoalesced accesses, of %.1f sectors each where %.1f would do",
                            hd_share(sectors, accesses), hd_share(ideal, accesses));
    if (loads > 0)
        return json_sprintf("waiting for its loads, which take %.0f cycles each",
                            hd_model_number(line, "load_cycles") / loads);
    return json_string(accesses > 0 ? "filling the coalescer's queue"
                                    : "waiting for its turn in the shared-memory pipe");
}

/* Gives the total. */
static double add_costs(const json_t *run, const json_t *lines)
{
    double total = 0;
    EACH_ROW(lines, line) {
        hd_model_add(line, "cost", hd_model_integer(line, "caused"));
        EACH_COLUMN(json_object_get(run, "reasons"), reason)
            if (hd_model_integer(line, reason) && !has_a_cause(reason))
                hd_model_add(line, "cost", hd_model_integer(line, reason));
        total += hd_model_number(line, "cost");
    }
    return total;
}

/* The costliest of the lines; with a `source`, of those that were compiled from it. */
static json_t *costliest(const json_t *lines, const json_t *source)
{
    json_t *worst = NULL;
    EACH_ROW(lines, line) {
        bool is_within = !source || (number_of(line, "source") == number_of(source, "source") &&
                                     hd_model_integer(line, "source_file") ==
                                         hd_model_integer(source, "source_file"));
        if (is_within && hd_model_number(line, "cost") > hd_model_number(worst, "cost"))
            worst = line;
    }
    return worst;
}

static json_t *describe(const json_t *run, const json_t *line, const char *level, double total)
{
    const char *path = hd_model_text(file_of(run, line, level), "name"),
               *slash = strrchr(path, '/');
    return json_pack("{so ss sf so}", "place",
                     json_sprintf("%s:%lld", slash ? slash + 1 : path, number_of(line, level)),
                     "text", hd_line_text(run, line, level), "share",
                     hd_share(hd_model_number(line, "cost"), total), "cause", diagnose(run, line));
}

void hd_find_slow_line(const json_t *run, json_t *kernel)
{
    const json_t *lines = json_object_get(kernel, "lines");
    const json_t *source_lines = json_object_get(kernel, "source_lines");
    double total = add_costs(run, lines);
    add_costs(run, source_lines);
    json_t *source = costliest(source_lines, NULL), *ptx = costliest(lines, source);
    if (!ptx)
        return;
    json_t *slow = hd_model_array(kernel, "slow");
    if (source) {
        json_object_set_new(source, "slow", json_true());
        json_array_append_new(slow, describe(run, source, "source", total));
    }
    json_object_set_new(ptx, "slow", json_true());
    json_array_append_new(slow, describe(run, ptx, "ptx", total));
}
