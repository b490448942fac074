/* Not modelled: the effect of data and of idle lanes, temperature, power gating and throttling. */
#include "platforms/gpu/energy.h"

#include "isa/warp.h"
#include "platforms/gpu/area.h"

#include <math.h>
#include <string.h>

#define MOST_FJ UINT64_C(1000000000)

/* Events are priced as on the A100, for which there are measurements. */
#define ENERGY_PARAMS(X) /* name, unit, default, min, max, help */                                \
    X(process, "%", 100, 1, 1000, "Scales every event on the die from the A100's 7 nm")           \
    X(nominal_clock, "Hz", 1530 * HD_MHZ, HD_MHZ, 20000 * HD_MHZ,                                 \
      "The clock that needs the nominal voltage")                                                 \
    X(voltage, "%", 0, 0, 200, "Of the nominal one; 0 lets it follow the clocks")                 \
    X(issue, "fJ", 30000, 0, MOST_FJ, "Fetching and issuing an instruction [Dally]")              \
    X(register_access, "fJ", 3750, 0, MOST_FJ, "One lane's operand, in 256 KiB [Jouppi]")         \
    X(int_lane, "fJ", 30, 0, MOST_FJ, "One lane of an integer instruction [Jouppi]")              \
    X(fp16_lane, "fJ", 1000, 0, MOST_FJ, "One lane's two FP16 multiply-adds [Jouppi]")            \
    X(fp32_lane, "fJ", 1690, 0, MOST_FJ, "One lane's FP32 multiply-add [Jouppi]")                 \
    X(fp64_lane, "fJ", 44800, 0, MOST_FJ,                                                         \
      "One lane's FP64 multiply-add, beyond issue and operands [Antepara]")                       \
    X(sfu_lane, "fJ", 6760, 0, MOST_FJ, "One lane's special function; assumed, as 4 FP32")        \
    X(tensor_step, "fJ", 358000, 0, MOST_FJ, "256 multiply-adds with their operands [Antepara]")  \
    X(l1_sector, "fJ", 407000, 0, MOST_FJ,                                                        \
      "32 bytes of L1 or shared memory, in 192 KiB [Antepara]")                                   \
    X(l2_sector, "fJ", 1206000, 0, MOST_FJ,                                                       \
      "32 bytes of L2 and the way there, in 40 MiB on a die of 826 mm2 [Antepara]")               \
    X(dram_sector, "fJ", 3046000, 0, MOST_FJ, "32 bytes of an open row [Antepara, O'Connor]")     \
    X(dram_activate, "fJ", 909000, 0, MOST_FJ, "Opening and closing 1 KiB of a row [O'Connor]")   \
    X(dram_idle, "mW", 1000, 0, 1000000, "A channel's refresh and interface [Antepara, Kandiah]") \
    X(leakage, "uW/mm2", 30000, 0, 10000000, "The idle die at nominal voltage [Kandiah]")

#define ENERGY_COUNTERS(X) /* name, unit, help */                 \
    X(sm, "pJ", "Instruction issue, registers and arithmetic")    \
    X(l1, "pJ", "L1, shared memory and the constant cache")       \
    X(l2, "pJ", "L2 and the crossbar")                            \
    X(dram, "pJ", "DRAM accesses, with controller and interface") \
    X(idle, "pJ", "Leakage and DRAM's background power, which no kernel owns")

#define PART(name, ...) PART_##name,
typedef enum { ENERGY_COUNTERS(PART) PARTS } energy_part;

enum { MAX_EVENTS = 24, OPERANDS = 3, SECTORS_IN_BANKS = 4 };

typedef struct {
    const char *group, *counter;
    energy_part part;
    uint64_t femtojoules;
    /* Where it is counted; a machine that lacks the counter has no such event. */
    const hd_counter_group *found;
    size_t index, column;
} event;

typedef struct {
    hd_component component;
    const hd_engine *engine;
    event events[MAX_EVENTS];
    size_t event_count, own_column;
    bool located;
    uint64_t idle_femtojoules; /* in a cycle */
    uint64_t count[PARTS];
    struct {
        ENERGY_PARAMS(HD_FIELD)
    } param;
} meter_state;

/* Relative to the nominal one. It rises with the clock, above a floor. */
static double voltage_for(const meter_state *s, const hd_config *config, const char *clock)
{
    const double slope = 0.75, floor = 0.8;
    if (s->param.voltage)
        return (double)s->param.voltage / 100;
    return fmax(floor,
                1 + slope * (hd_config_real(config, clock) / (double)s->param.nominal_clock - 1));
}

static double on_die(const meter_state *s, const hd_config *config, const char *clock)
{
    return (double)s->param.process / 100 * pow(voltage_for(s, config, clock), 2);
}

/* In Jouppi's table, an access to 128 times the SRAM takes 1.87 times the energy. */
static double for_size(double bytes, double reference)
{
    return pow(fmax(bytes, HD_KIB) / reference, 0.13);
}

static void price(meter_state *s, energy_part part, const char *group, const char *counter,
                  double cost)
{
    assert(s->event_count < MAX_EVENTS);
    s->events[s->event_count++] = (event){
        .group = group, .counter = counter, .part = part, .femtojoules = (uint64_t)llround(cost)};
}

static void price_instructions(meter_state *s, const hd_config *config)
{
    const struct {
        const char *counter;
        uint64_t lane;
    } kinds[] = {{"int_issues", s->param.int_lane},
                 {"fp16_issues", s->param.fp16_lane},
                 {"fp32_issues", s->param.fp32_lane},
                 {"fp64_issues", s->param.fp64_lane},
                 {"sfu_issues", s->param.sfu_lane},
                 {"shared_issues", 0},
                 {"memory_issues", 0}};
    double scale = on_die(s, config, "clock.core"), issue = (double)s->param.issue;
    double operands =
        OPERANDS * (double)s->param.register_access *
        for_size(sizeof(uint32_t) * hd_config_real(config, "sm.registers"), 256 * HD_KIB);
    for (size_t i = 0; i < HD_COUNT(kinds); i++)
        price(s, PART_sm, "sm", kinds[i].counter,
              scale * (issue + HD_LANES * (operands + (double)kinds[i].lane)));
    price(s, PART_sm, "sm", "control_issues", scale * issue);
    price(s, PART_sm, "sm", "tensor_issues", scale * (double)s->param.tensor_step);
}

static void price_memory(meter_state *s, const hd_config *config, double area)
{
    double l1 = on_die(s, config, "clock.core") * (double)s->param.l1_sector *
                for_size((double)hd_l1_array_bytes(config), 192 * HD_KIB);
    price(s, PART_l1, "sm", "sectors", l1);
    price(s, PART_l1, "sm", "shared_accesses", SECTORS_IN_BANKS * l1);
    price(s, PART_l1, "sm", "bank_conflicts", l1);
    /* Most of it goes into wires, whose length follows the edge of the die. */
    double l2 = on_die(s, config, "clock.l2") * (double)s->param.l2_sector *
                for_size(hd_config_real(config, "l2.size"), 40 * HD_MIB) * sqrt(area / 826);
    price(s, PART_l2, "l2", "accesses", l2);
    price(s, PART_l2, "l2", "copy_accesses", l2);
    price(s, PART_dram, "dram", "reads", (double)s->param.dram_sector);
    price(s, PART_dram, "dram", "writes", (double)s->param.dram_sector);
    price(s, PART_dram, "dram", "row_misses",
          (double)s->param.dram_activate * hd_config_real(config, "dram.row_size") / HD_KIB);
}

static bool meter_init(void *self, const void *setup, hd_arena *arena)
{
    (void)arena;
    meter_state *s = self;
    const hd_config *config = ((const hd_energy_setup *)setup)->config;
    s->engine = ((const hd_energy_setup *)setup)->engine;
    double area = hd_area_of(config);
    price_instructions(s, config);
    price_memory(s, config, area);
    double watts = 1e-6 * (double)s->param.leakage * area * voltage_for(s, config, "clock.core") +
                   1e-3 * (double)s->param.dram_idle * hd_config_real(config, "dram.channels");
    s->idle_femtojoules = (uint64_t)llround(1e15 * watts / hd_config_real(config, "clock.core"));
    return true;
}

/* The groups are not there before the machine has started. */
static void locate_events(meter_state *s)
{
    size_t count = 0, column = 0;
    const hd_counter_group *groups = hd_engine_groups(s->engine, &count);
    for (const hd_counter_group *group = groups; group != groups + count; group++) {
        if (group->values[0] == s->count)
            s->own_column = column;
        for (size_t i = 0; i < group->counter_count; i++, column++)
            for (event *e = s->events; e != s->events + s->event_count; e++)
                if (!strcmp(e->group, group->name) &&
                    !strcmp(e->counter, group->counters[i].name)) {
                    e->found = group;
                    e->index = i;
                    e->column = column;
                }
    }
    s->located = true;
}

/* Prices a kernel's `share` or, without one, all that has been counted. */
static void add_up(meter_state *s, const uint64_t *share, hd_cycle cycles, uint64_t *picojoules)
{
    if (!s->located)
        locate_events(s);
    __uint128_t sums[PARTS] = {[PART_idle] = (__uint128_t)cycles * s->idle_femtojoules};
    for (const event *e = s->events; e != s->events + s->event_count; e++)
        if (e->found)
            sums[e->part] += (__uint128_t)e->femtojoules *
                             (share ? share[e->column] : e->found->totals[e->index]);
    for (size_t i = 0; i < PARTS; i++)
        picojoules[i] = (uint64_t)(sums[i] / 1000);
}

/* It is the last component, so the others' totals are up to date. */
static bool meter_settle(void *self, hd_cycle now)
{
    meter_state *s = self;
    add_up(s, NULL, now, s->count);
    return true;
}

void hd_energy_price_share(hd_component *meter, uint64_t *share)
{
    meter_state *s = (meter_state *)meter;
    uint64_t picojoules[PARTS];
    add_up(s, share, 0, picojoules);
    memcpy(share + s->own_column, picojoules, sizeof picojoules);
}

const hd_class hd_energy_meter = {
    .name = "energy",
    .help = "Prices of events, and idle power; energy.md names the sources",
    .size = sizeof(meter_state),
    .params = HD_PARAMS(meter_state, param, ENERGY_PARAMS),
    .counters = HD_COUNTERS(meter_state, count, ENERGY_COUNTERS),
    .init = meter_init,
    .tick = hd_tick_never,
    .settle = meter_settle,
};
