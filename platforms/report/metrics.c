/* A kernel's figures: the columns of the kernel table, how busy it kept each resource, and its
 * place under the roofline. */
#include "platforms/report/analysis.h"

#include "base/bits.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SECTOR = 32, LINE = 128 };

/* Each is a sum divided by another, if it has a `whole`. */
static const struct {
    const char *name, *label, *unit, *part, *whole, *help;
} metrics[] = {
    {"launches", "Launches", "count", "launches", NULL, "Launches that ended"},
    {"blocks", "Blocks", "count", "ctas", NULL, "Blocks in their grids"},
    {"cycles", "Cycles", "count", "cycles", NULL, "Core cycles, with the launch latency"},
    {"instructions", "Instructions", "count", "warp_instructions", NULL,
     "PTX instructions that warps executed"},
    {"ipc", "IPC", "ratio", "warp_instructions", "cycles", "Warp instructions in a cycle"},
    {"occupancy", "Occupancy", "share", "sm.warp_cycles", "warp_slot_cycles",
     "Warp slots in use, on the SMs that had a warp"},
    {"lanes", "Lanes", "ratio", "thread_instructions", "warp_instructions",
     "Active lanes in an instruction, of 32"},
    {"l1_hit_rate", "L1 hits", "share", "l1.hits", "l1.accesses",
     "Of sectors that loads looked up"},
    {"l2_hit_rate", "L2 hits", "share", "l2.hits", "l2.accesses", "Of sectors that reached L2"},
    {"load_latency", "Load latency", "ratio", "sm.load_cycles", "sm.loads",
     "Mean cycles from a load's issue to its last data"},
    {"dram_bytes", "DRAM", "byte", "dram_bytes", NULL, "Bytes read and written"},
    {"watts", "Dynamic W", "ratio", "watt_cycles", "cycles",
     "Mean power beyond the idle GPU's, by a rough model"},
};

static const char *const units[][2] = {
    {"int", "integer units"},
    {"fp16", "FP16 units"},
    {"fp32", "FP32 units"},
    {"fp64", "FP64 units"},
    {"sfu", "special function units"},
    {"tensor", "tensor units"},
};

json_t *hd_metric_columns(void)
{
    json_t *columns = json_object();
    for (size_t i = 0; i < HD_COUNT(metrics); i++)
        json_object_set_new(columns, metrics[i].name,
                            json_pack("{ss ss ss}", "label", metrics[i].label, "unit",
                                      metrics[i].unit, "help", metrics[i].help));
    return columns;
}

double hd_dram_bytes(const json_t *sums)
{
    return SECTOR * (hd_model_number(sums, "dram.reads") + hd_model_number(sums, "dram.writes")) +
           hd_model_number(sums, "bus.bytes_read") + hd_model_number(sums, "bus.bytes_written");
}

static json_t *compute_metrics(const json_t *run, json_t *sums)
{
    json_t *terms = json_copy(sums), *values = json_object();
    json_object_set_new(terms, "dram_bytes", json_real(hd_dram_bytes(sums)));
    json_object_set_new(terms, "warp_slot_cycles",
                        json_real(hd_model_number(sums, "sm.kernel_cycles") *
                                  hd_model_parameter(run, "sm.max_warps")));
    double picojoules = 0;
    EACH_COLUMN(sums, name)
        picojoules +=
            strncmp(name, "energy.", strlen("energy.")) == 0 ? hd_model_number(sums, name) : 0;
    json_object_set_new(terms, "watt_cycles",
                        json_real(1e-12 * picojoules * hd_model_parameter(run, "clock.core")));
    for (size_t i = 0; i < HD_COUNT(metrics); i++) {
        double part = hd_model_number(terms, metrics[i].part);
        double whole = metrics[i].whole ? hd_model_number(terms, metrics[i].whole) : 1;
        if (whole > 0)
            json_object_set_new(values, metrics[i].name, json_real(part / whole));
    }
    json_decref(terms);
    return values;
}

static double machine_instructions(json_t *sums)
{
    double issues = 0;
    EACH_COLUMN(sums, name)
        if (strncmp(name, "sm.", 3) == 0 && strstr(name, "_issues"))
            issues += hd_model_number(sums, name);
    return issues;
}

/* Keeps the busiest first. */
static void add_usage(json_t *usage, const char *name, const char *label, double used, double there)
{
    double share = fmin(hd_share(used, there), 1);
    size_t at = 0;
    while (at < json_array_size(usage) &&
           hd_model_number(json_array_get(usage, at), "share") >= share)
        at++;
    if (share > 0)
        json_array_insert_new(
            usage, at, json_pack("{ss ss sf}", "name", name, "label", label, "share", share));
}

/* An SM's resources count only while it has a warp of the kernel. */
static void add_sm_usage(const json_t *run, json_t *sums, json_t *usage)
{
    double sm_cycles = hd_model_number(sums, "sm.kernel_cycles");
    double slots = sm_cycles * hd_model_parameter(run, "sm.subcores");
    add_usage(usage, "issue", "issue slots", machine_instructions(sums), slots);
    for (size_t i = 0; i < HD_COUNT(units); i++) {
        char issues[32], interval[32];
        snprintf(issues, sizeof issues, "sm.%s_issues", units[i][0]);
        snprintf(interval, sizeof interval, "sm.%s_interval", units[i][0]);
        add_usage(usage, units[i][0], units[i][1],
                  hd_model_number(sums, issues) * hd_model_parameter(run, interval), slots);
    }
    double moves =
        hd_model_number(sums, "sm.shared_issues") + hd_model_number(sums, "sm.memory_issues");
    add_usage(usage, "lsu", "load/store units", moves * hd_model_parameter(run, "sm.lsu_interval"),
              slots);
    add_usage(usage, "shared", "shared-memory pipes",
              hd_model_number(sums, "sm.shared_accesses") +
                  hd_model_number(sums, "sm.bank_conflicts"),
              sm_cycles);
    add_usage(usage, "l1", "L1 caches", hd_model_number(sums, "sm.l1_cycles"), sm_cycles);
}

/* ---- Peak rates, for each core cycle */

static double clock_ratio(const json_t *run, const char *clock)
{
    return hd_share(hd_model_parameter(run, clock), hd_model_parameter(run, "clock.core"));
}

static double l2_bytes(const json_t *run, const char *width)
{
    return hd_model_parameter(run, "dram.channels") *
           hd_model_parameter(run, "l2.slices_per_channel") * hd_model_parameter(run, width) *
           clock_ratio(run, "clock.l2");
}

static double dram_bus_cycles(const json_t *run)
{
    return hd_model_parameter(run, "dram.channels") * clock_ratio(run, "clock.dram");
}

static void add_memory_usage(const json_t *run, const json_t *sums, json_t *usage)
{
    double cycles = hd_model_number(sums, "running_cycles");
    double writes = hd_model_number(sums, "l2.writes");
    /* Data that is read and data that is written cross the crossbar in opposite directions. */
    double reads = hd_model_number(sums, "l2.accesses") - writes;
    double in = l2_bytes(run, "crossbar.slice_request_width"),
           out = l2_bytes(run, "crossbar.slice_response_width");
    bool writes_more = writes * out > reads * in;
    add_usage(usage, "l2", "L2 ports", SECTOR * (writes_more ? writes : reads),
              cycles * (writes_more ? in : out));
    add_usage(usage, "dram", "DRAM buses", hd_model_number(sums, "dram.busy"),
              cycles * dram_bus_cycles(run));
}

static json_t *level(const char *name, double bytes, double peak)
{
    return json_pack("{ss sf sf}", "name", name, "bytes", bytes, "peak", peak);
}

/* Counts instructions and not floating-point operations, so that integer kernels have a place. */
static json_t *roofline(const json_t *run, json_t *sums)
{
    double sms = hd_model_parameter(run, "gpu.clusters") * hd_model_parameter(run, "cluster.sms");
    double dram_peak = dram_bus_cycles(run) * hd_model_parameter(run, "dram.bus_width") *
                       hd_model_parameter(run, "dram.data_rate");
    json_t *levels =
        json_pack("[oo]", level("L1", SECTOR * hd_model_number(sums, "sm.sectors"), sms * LINE),
                  level("L2", SECTOR * hd_model_number(sums, "l2.accesses"),
                        l2_bytes(run, "crossbar.slice_response_width")));
    if (hd_model_number(sums, "bus.requests") == 0) /* a TLM memory's peak is not known */
        json_array_append_new(levels, level("DRAM", hd_dram_bytes(sums), dram_peak));
    return json_pack("{sf sf so}", "instructions", machine_instructions(sums), "peak",
                     sms * hd_model_parameter(run, "sm.subcores"), "levels", levels);
}

void hd_measure(const json_t *run, json_t *kernel)
{
    json_t *sums = json_object_get(kernel, "sums"), *usage = hd_model_array(kernel, "usage");
    json_object_set_new(kernel, "metrics", compute_metrics(run, sums));
    add_sm_usage(run, sums, usage);
    add_memory_usage(run, sums, usage);
    json_object_set_new(kernel, "roofline", roofline(run, sums));
}
