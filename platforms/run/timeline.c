/* What --timeline shows, and on which track. docs/timeline.md describes it. */
#include "platforms/run/timeline.h"

#include "base/list.h"
#include "platforms/config/config.h"
#include "platforms/gpu/activity.h"
#include "platforms/run/figure.h"
#include "platforms/run/tally.h"
#include "waveforms/timeline.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* Groups of tracks. Perfetto puts one that is called "Gpu", spelt so, at the top. */
enum { GPU = 1, BLOCKS, RESIDENT };
static const char *const group_names[] = {
    [GPU] = "Gpu", [BLOCKS] = "Blocks", [RESIDENT] = "Blocks per SM"};

/* Viewers show a row's number beside its name, so these end in the stream's, or in SM and place. */
enum { RUN_ROW = 999, FIRST_STREAM_ROW = 1000, FIRST_SM_ROW = 1000000, ROWS_PER_SM = 100 };

enum { IPC, WARPS, L1_HITS, L2_HITS, L2_TRAFFIC, DRAM_READS, DRAM_WRITES, CONFLICTS, RATES };
static const struct {
    const char *name, *unit;
} rate_tracks[RATES] = {
    [IPC] = {"IPC", "(warp)"},
    [WARPS] = {"Occupancy", "(%)"},
    [L1_HITS] = {"L1 hits", "(%)"},
    [L2_HITS] = {"L2 hits", "(%)"},
    [L2_TRAFFIC] = {"L2 traffic", "(GB/s)"},
    [DRAM_READS] = {"DRAM reads", "(GB/s)"},
    [DRAM_WRITES] = {"DRAM writes", "(GB/s)"},
    [CONFLICTS] = {"Bank conflicts", "(% of cycles)"},
};

typedef struct {
    hd_gpu *gpu;
    hd_timeline *file;
    hd_clock core;
    uint64_t sms;
    int sm_digits;
    HD_LIST(bool) named_streams;
    hd_tally sampled;    /* the run, at the last sample */
    double rates[RATES]; /* as last written */
    uint64_t labelled;   /* the launch that `label` names: blocks come in runs of one kernel's */
    hd_figure label;
    uint64_t named_places[]; /* a mask for each SM */
} timeline_state;

/* ---- Tracks, each named when it is first used */

static hd_track stream_track(timeline_state *s, hd_stream stream)
{
    hd_track track = {GPU, FIRST_STREAM_ROW + stream};
    while (s->named_streams.count <= stream && hd_list_push(&s->named_streams, false))
        continue;
    bool remembered = stream < s->named_streams.count; /* if not, naming it again does no harm */
    if (remembered && s->named_streams.items[stream])
        return track;
    if (remembered)
        s->named_streams.items[stream] = true;
    char name[32];
    snprintf(name, sizeof name, "Stream %" PRIu32, stream);
    hd_timeline_name_track(s->file, track, name);
    return track;
}

/* With leading zeros, since viewers sort by name. */
static hd_figure sm_name(const timeline_state *s, uint32_t sm)
{
    hd_figure name;
    snprintf(name.text, sizeof name.text, "SM %0*" PRIu32, s->sm_digits, sm);
    return name;
}

static hd_track place_track(timeline_state *s, uint32_t sm, uint32_t place)
{
    hd_track track = {BLOCKS, FIRST_SM_ROW + ROWS_PER_SM * sm + place};
    if (s->named_places[sm] & hd_bit(place))
        return track;
    s->named_places[sm] |= hd_bit(place);
    char name[80];
    snprintf(name, sizeof name, "%s slot %02" PRIu32, sm_name(s, sm).text, place);
    hd_timeline_name_track(s->file, track, name);
    return track;
}

/* ---- Slices */

enum { MOST_DETAILS = 20 };

typedef struct {
    hd_detail items[MOST_DETAILS + 1];
    char texts[MOST_DETAILS][40];
    size_t count;
} details;

static void add_number(details *d, const char *name, uint64_t number)
{
    d->items[d->count++] = (hd_detail){name, .number = (double)number};
}

static void add_text(details *d, const char *name, const char *text)
{
    d->items[d->count++] = (hd_detail){name, .text = text};
}

static void add_dim(details *d, const char *name, hd_dim dim)
{
    char *text = d->texts[d->count];
    snprintf(text, sizeof *d->texts, "%" PRIu32 ", %" PRIu32 ", %" PRIu32, dim.x, dim.y, dim.z);
    add_text(d, name, text);
}

static void add_address(details *d, const char *name, uint64_t address)
{
    char *text = d->texts[d->count];
    snprintf(text, sizeof *d->texts, "0x%" PRIx64, address);
    add_text(d, name, text);
}

static const char *label_of(timeline_state *s, const hd_launch *launch)
{
    if (s->labelled != launch->id)
        s->label = hd_figure_kernel(launch->kernel->name);
    s->labelled = launch->id;
    return s->label.text;
}

static void describe_kernel(details *d, const hd_launch *launch, const hd_kernel_record *record)
{
    add_text(d, "kernel", record->name);
    add_dim(d, "grid", launch->grid);
    add_dim(d, "block", launch->block);
    if (record->parent != record->launch)
        add_number(d, "parent", record->parent);
    add_number(d, "registers", record->registers);
    add_number(d, "shared_bytes", record->shared_bytes);
    add_number(d, "ctas_completed", record->ctas_completed);
    add_number(d, "warp_instructions", record->warp_instructions);
    if (record->estimated)
        add_text(d, "duration", "estimated");
}

static void describe_block(details *d, hd_dim grid, uint64_t index)
{
    add_dim(d, "block",
            (hd_dim){(uint32_t)(index % grid.x), (uint32_t)(index / grid.x % grid.y),
                     (uint32_t)(index / grid.x / grid.y)});
}

static void describe_copy(details *d, const hd_copy *copy)
{
    if (copy->kind == HD_COPY_FLUSH)
        return;
    add_number(d, "bytes", copy->size);
    if (copy->kind == HD_COPY_OUT || copy->kind == HD_COPY_WITHIN)
        add_address(d, "from", copy->from);
    if (copy->kind != HD_COPY_OUT)
        add_address(d, "to", copy->to);
}

/* Gives the slice its name and category, and adds what its kind has to say. */
static void describe(timeline_state *s, const hd_activity *a, hd_slice *slice, details *d)
{
    static const char *const waits[] = {[HD_WAIT_FOR_SLOT] = "wait for a kernel slot",
                                        [HD_LAUNCH_LATENCY] = "launch latency",
                                        [HD_WAIT_FOR_SM] = "wait for an SM",
                                        [HD_WAIT_FOR_ENGINE] = "wait for a copy engine"};
    static const char *const copies[] = {[HD_COPY_IN] = "copy to device",
                                         [HD_COPY_OUT] = "copy to host",
                                         [HD_COPY_WITHIN] = "copy within device",
                                         [HD_COPY_FILL] = "fill",
                                         [HD_COPY_FLUSH] = "flush L2"};
    switch (a->kind) {
    case HD_KERNEL:
        slice->category = "kernel";
        slice->name = label_of(s, a->launch);
        describe_kernel(d, a->launch, a->record);
        break;
    case HD_BLOCK:
        slice->category = "block";
        slice->name = label_of(s, a->launch);
        describe_block(d, a->launch->grid, a->block);
        break;
    case HD_COPY:
        slice->category = "copy";
        slice->name = copies[a->copy->kind];
        describe_copy(d, a->copy);
        break;
    default:
        slice->category = "wait";
        slice->name = waits[a->kind];
    }
}

static void on_activity(void *context, const hd_activity *a)
{
    timeline_state *s = context;
    details d = {0};
    hd_slice slice = {.begin = a->begin, .end = a->end, .details = d.items};
    slice.track =
        a->kind == HD_BLOCK ? place_track(s, a->unit, a->place) : stream_track(s, a->stream);
    describe(s, a, &slice, &d);
    if (a->launch)
        add_number(&d, "launch", a->launch->id - 1);
    else
        add_number(&d, "engine", a->unit);
    add_number(&d, "start_cycle", hd_clock_cycle(&s->core, a->begin));
    add_number(&d, "end_cycle", hd_clock_cycle(&s->core, a->end));
    if (a->cut_short)
        add_text(&d, "cut_short", hd_gpu_stop_reason(s->gpu));
    hd_timeline_slice(s->file, &slice);
}

/* ---- Counters */

static void on_resident(void *context, uint32_t sm, hd_time time, uint32_t blocks)
{
    timeline_state *s = context;
    hd_timeline_counter(s->file, RESIDENT, sm_name(s, sm).text, time,
                        (hd_detail){"blocks", .number = blocks});
}

static void put_rate(timeline_state *s, size_t rate, hd_cycle from, double value)
{
    hd_timeline_counter(s->file, GPU, rate_tracks[rate].name, hd_clock_edge(&s->core, from),
                        (hd_detail){rate_tracks[rate].unit, .number = value});
    s->rates[rate] = value;
}

/* A rate is the mean over an interval, and so is drawn from that interval's start. */
static bool on_sample(void *context, uint64_t cycle, hd_error *error)
{
    (void)cycle;
    timeline_state *s = context;
    hd_tally now = hd_tally_of_run(s->gpu), t = hd_tally_since(&now, &s->sampled);
    double gb_per_second = hd_ratio(HD_SECTOR_BYTES * s->core.hz, t.cycles) / 1e9; /* a sector's */
    const double rates[RATES] = {
        [IPC] = hd_ratio(t.warp_instructions, t.cycles),
        [WARPS] = 100 * hd_ratio(t.warp_cycles, hd_warp_capacity(s->gpu, s->sms * t.cycles)),
        [L1_HITS] = 100 * hd_ratio(t.l1_hits, t.l1_accesses),
        [L2_HITS] = 100 * hd_ratio(t.l2_hits, t.l2_accesses),
        [L2_TRAFFIC] = (double)t.l2_accesses * gb_per_second,
        [DRAM_READS] = (double)t.dram_reads * gb_per_second,
        [DRAM_WRITES] = (double)t.dram_writes * gb_per_second,
        [CONFLICTS] = 100 * hd_ratio(t.bank_conflicts, s->sms * t.cycles),
    };
    for (size_t i = 0; i < RATES; i++)
        if (!s->sampled.cycles || rates[i] != s->rates[i])
            put_rate(s, i, s->sampled.cycles, rates[i]);
    s->sampled = now;
    return hd_timeline_check(s->file, error);
}

/* ---- The run */

static bool on_pulse(void *context, hd_error *error)
{
    return hd_timeline_check(((timeline_state *)context)->file, error);
}

/* The program goes on, and may crash or fork. */
static bool on_idle(void *context, hd_error *error)
{
    return hd_timeline_flush(((timeline_state *)context)->file, error);
}

static bool on_finish(void *context, const char *stop_reason, hd_error *error)
{
    timeline_state *s = context;
    hd_cycle end = hd_gpu_cycles(s->gpu);
    for (size_t i = 0; i < RATES; i++)
        if (s->rates[i] != 0)
            put_rate(s, i, end, 0);
    details d = {0};
    add_number(&d, "cycle", end);
    if (hd_gpu_stopped(s->gpu))
        add_text(&d, "message", hd_gpu_stopped(s->gpu)->message);
    hd_slice stop = {{GPU, RUN_ROW}, "stop", stop_reason, hd_clock_edge(&s->core, end), 0, d.items};
    hd_timeline_name_track(s->file, stop.track, "End of run");
    hd_timeline_instant(s->file, &stop);

    bool ok = hd_timeline_close(s->file, error);
    free(s->named_streams.items);
    free(s);
    return ok;
}

static bool open_file(timeline_state *s, const char *path, hd_error *error)
{
    details about = {0};
    add_text(&about, "version", hd_version());
    add_text(&about, "gpu", hd_config_name(hd_gpu_config(s->gpu)));
    add_number(&about, "core_hz", s->core.hz);
    s->file = hd_timeline_open(path, about.items, error);
    for (uint32_t group = GPU; s->file && group < HD_COUNT(group_names); group++)
        hd_timeline_name_group(s->file, group, group_names[group]);
    return s->file && hd_timeline_flush(s->file, error);
}

bool hd_gpu_write_timeline(hd_gpu *gpu, const char *path, hd_error *error)
{
    const hd_config *config = hd_gpu_config(gpu);
    uint64_t sms = hd_config_get(config, "gpu.clusters") * hd_config_get(config, "cluster.sms");
    timeline_state *s = calloc(1, sizeof *s + sms * sizeof *s->named_places);
    if (!s)
        return hd_fail_no_memory(error);
    s->gpu = gpu;
    s->core = hd_clock_make(hd_config_get(config, "clock.core"));
    s->sms = sms;
    s->sm_digits = snprintf(NULL, 0, "%" PRIu64, sms - 1);
    hd_observer observer = {
        .context = s, .sample = on_sample, .pulse = on_pulse, .idle = on_idle, .finish = on_finish};
    if (open_file(s, path, error) && hd_gpu_observe(gpu, &observer, error))
        return hd_gpu_watch_activities(gpu, &(hd_activity_watcher){s, on_activity, on_resident},
                                       error);
    if (s->file)
        hd_timeline_close(s->file, &(hd_error){0});
    free(s);
    return false;
}
