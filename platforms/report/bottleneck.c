/* The bottleneck in a word (`limit`) and in a sentence (`verdict`), and lesser findings (`notes`).
 * docs/report.md lists the rules in the order in which they are tried. */
#include "platforms/report/analysis.h"

#include "base/bits.h"

#include <string.h>

static const double saturated = 0.6;      /* of a resource's cycles */
static const double mostly_launch = 0.8;  /* of the kernel's cycles */
static const double worth_a_note = 0.25;  /* of cycles, or of lanes */
static const double most_requests = 4;    /* of a coalesced access: 32 lanes of 16 bytes */
static const double mostly_loading = 0.5; /* loads in flight for each warp */

typedef struct {
    const json_t *run, *sums;
    json_t *kernel;
} subject;

static double sum(const subject *s, const char *name)
{
    return hd_model_number(s->sums, name);
}

static double metric(const subject *s, const char *name)
{
    return hd_model_number(json_object_get(s->kernel, "metrics"), name);
}

static double launch_share(const subject *s)
{
    return hd_share(sum(s, "cycles") - sum(s, "running_cycles"), sum(s, "cycles"));
}

static double requests_per_access(const subject *s)
{
    return hd_share(sum(s, "sm.requests"),
                    sum(s, "sm.loads") + sum(s, "sm.stores") + sum(s, "sm.atomics"));
}

static bool conclude(const subject *s, const char *limit, json_t *evidence)
{
    json_object_set_new(s->kernel, "limit", json_string(limit));
    json_object_set_new(s->kernel, "verdict",
                        json_sprintf("Limited by %s: %s.", limit, json_string_value(evidence)));
    json_decref(evidence);
    return true;
}

static bool blame_launch(const subject *s)
{
    return launch_share(s) >= mostly_launch &&
           conclude(s, "launch latency",
                    json_sprintf("%.0f%% of its cycles pass before its first block starts",
                                 100 * launch_share(s)));
}

static bool blame_resource(const subject *s)
{
    const json_t *busiest = json_array_get(json_object_get(s->kernel, "usage"), 0);
    const char *name = hd_model_text(busiest, "name"), *label = hd_model_text(busiest, "label");
    double share = hd_model_number(busiest, "share");
    if (share < saturated)
        return false;
    double conflicts = hd_share(sum(s, "sm.bank_conflicts"), sum(s, "sm.shared_accesses"));
    if (strcmp(name, "shared") == 0 && conflicts >= 1)
        return conclude(s, "bank conflicts",
                        json_sprintf("the %s are %.0f%% busy, and the mean access loses %.1f "
                                     "cycles to conflicts",
                                     label, 100 * share, conflicts));
    bool is_cache = strcmp(name, "l1") == 0 || strcmp(name, "l2") == 0;
    bool is_dram = strcmp(name, "dram") == 0;
    if ((is_cache || is_dram) && requests_per_access(s) > most_requests)
        return conclude(s, "uncoalesced accesses",
                        json_sprintf("the mean access splits into %.1f requests, which keep the "
                                     "%s %.0f%% busy",
                                     requests_per_access(s), label, 100 * share));
    const char *limit = is_dram                       ? "DRAM bandwidth"
                        : is_cache                    ? "cache bandwidth"
                        : strcmp(name, "shared") == 0 ? "shared-memory bandwidth"
                                                      : "instruction throughput";
    return conclude(s, limit, json_sprintf("the %s are %.0f%% busy", label, 100 * share));
}

/* From here on no resource is saturated, so the warps are too few to hide some wait. */

static double warps_per_sm(const subject *s)
{
    return hd_share(sum(s, "sm.warp_cycles"), sum(s, "sm.kernel_cycles"));
}

/* Counters cannot tell whether a load in flight held anything up. A profile can. */
static bool waits_for_loads(const subject *s)
{
    json_t *stalls = json_object_get(s->kernel, "stalls");
    if (!stalls)
        return hd_share(sum(s, "sm.load_cycles"), sum(s, "sm.warp_cycles")) >= mostly_loading;
    double memory =
        hd_model_number(stalls, "memory_dependency") + hd_model_number(stalls, "memory_pipe_full");
    EACH_COLUMN(stalls, reason) {
        bool is_wait =
            strcmp(reason, "issued") && strcmp(reason, "no_warp") && strcmp(reason, "idle");
        if (is_wait && hd_model_number(stalls, reason) > memory)
            return false;
    }
    return memory > 0 && sum(s, "sm.loads") > 0;
}

static bool blame_loads(const subject *s)
{
    if (!waits_for_loads(s))
        return false;
    if (requests_per_access(s) > most_requests)
        return conclude(s, "uncoalesced accesses",
                        json_sprintf("the mean access splits into %.1f requests, and a load takes "
                                     "%.0f cycles",
                                     requests_per_access(s), metric(s, "load_latency")));
    return conclude(s, "memory latency",
                    json_sprintf("a load takes %.0f cycles, and an SM has %.1f warps to hide that",
                                 metric(s, "load_latency"), warps_per_sm(s)));
}

static bool blame_waits(const subject *s)
{
    const json_t *busiest = json_array_get(json_object_get(s->kernel, "usage"), 0);
    return conclude(s, "latency within the SM",
                    json_sprintf("nothing is more than %.0f%% busy, and an SM has %.1f warps to "
                                 "hide dependencies, branches and barriers",
                                 100 * hd_model_number(busiest, "share"), warps_per_sm(s)));
}

static void add_notes(const subject *s)
{
    json_t *notes = hd_model_array(s->kernel, "notes");
    double sms =
        hd_model_parameter(s->run, "gpu.clusters") * hd_model_parameter(s->run, "cluster.sms");
    double in_use = hd_share(sum(s, "sm.kernel_cycles"), sum(s, "running_cycles"));
    if (launch_share(s) >= worth_a_note && launch_share(s) < mostly_launch)
        json_array_append_new(
            notes, json_sprintf("Launch latency is %.0f%% of its cycles.", 100 * launch_share(s)));
    if (in_use > 0 && in_use < sms / 2)
        json_array_append_new(notes,
                              json_sprintf("On average it uses %.1f of %.0f SMs.", in_use, sms));
    if (metric(s, "lanes") > 0 && metric(s, "lanes") < 32 * (1 - worth_a_note))
        json_array_append_new(
            notes, json_sprintf("Only %.1f of 32 lanes are active.", metric(s, "lanes")));
    if (sum(s, "bus.requests") > 0)
        json_array_append_new(
            notes, json_sprintf("A request spends %.0f cycles in the TLM memory; if that is more "
                                "than its latency, its bandwidth is a limit.",
                                sum(s, "bus.wait") / sum(s, "bus.requests")));
    if (sum(s, "ctas_completed") < sum(s, "ctas"))
        json_array_append_new(notes, json_sprintf("It was cut short, after %.0f of %.0f blocks.",
                                                  sum(s, "ctas_completed"), sum(s, "ctas")));
}

void hd_find_bottleneck(const json_t *run, json_t *kernel)
{
    subject s = {run, json_object_get(kernel, "sums"), kernel};
    bool is_timed = strcmp(hd_model_text(run, "mode"), "functional") != 0 && sum(&s, "cycles") > 0;
    if (!is_timed) {
        json_object_set_new(kernel, "verdict", json_string("No timing was recorded for it."));
        return;
    }
    if (!blame_launch(&s) && !blame_resource(&s) && !blame_loads(&s))
        blame_waits(&s);
    add_notes(&s);
}
