/* hd_gpu_write_waves: gives the components their scopes, and says when to record. */
#include "platforms/gpu/waves.h"

#include "components/cluster/l1.h"
#include "components/cluster/sm.h"
#include "components/interconnect/crossbar.h"
#include "components/memory/bridge.h"
#include "components/memory/dram.h"
#include "components/memory/l2.h"
#include "platforms/gpu/gpu_state.h"
#include "waveforms/waves/waves.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#define DEFAULT_SIGNALS "clock.core,cycle.core,slot[0-3],distributor.sm*,sm0"

#define FEATURED_SIGNALS                                                        \
    "cycle.core,slot0.kernel,slot0.state,slot0.completed,cluster*.blocks,"      \
    "bank_conflicts,shared_backlog,subcore?.warp,warp[0-7].state,warp[0-7].pc," \
    "l1_request.id,l1_response.id,l1.misses,l1.mshrs,l2.misses,l2.mshrs,dram.*_command"

typedef struct {
    hd_gpu *gpu;
    hd_waves *waves;
    hd_wave_selection selection;
    hd_cycle judged; /* the host's cycle when `wanted` was worked out */
    bool wanted, any_kernel_matched, modules_searched;
} recording;

/* ---- Scopes */

static void place(const hd_gpu *gpu, hd_component *component, hd_placed_component *placed)
{
#define PATH(...) snprintf(placed->path, sizeof placed->path, __VA_ARGS__)
    const hd_class *type = component->type;
    unsigned n = component->instance, sms = (unsigned)gpu->settings.cluster.sms;
    unsigned clusters = (unsigned)gpu->settings.gpu.clusters;
    unsigned slices = gpu->machine.map.slices_per_channel.value;
    bool is_crossbar = type == &hd_crossbar_input || type == &hd_crossbar_output;
    unsigned slice = is_crossbar ? n - clusters : n;
    const hd_loaded_plugin *plugin = hd_parts_plugin_of(&gpu->machine.parts, component);
    hd_level level = plugin ? hd_place_level(plugin->place) : HD_EACH_GPU;
    placed->component = component;
    if (type == &hd_sm)
        PATH("cluster%u.sm%u", n / sms, n);
    else if (type == &hd_l1 || type == &hd_constant_cache || level == HD_EACH_SM)
        PATH("cluster%u.sm%u.%s", n / sms, n, type->name);
    else if (is_crossbar && n < clusters)
        PATH("cluster%u.%s", n, type->name);
    else if (is_crossbar || type == &hd_l2 || level == HD_EACH_SLICE)
        PATH("memory%u.slice%u.%s", slice / slices, slice, type->name);
    else if (type == &hd_dram || level == HD_EACH_CHANNEL)
        PATH("memory%u.%s", n, type->name);
    else if (component == gpu->machine.distributor || plugin)
        PATH("%s", type->name);
    else
        PATH("%s%u", type->name, n);
#undef PATH
}

/* The distributor, which is built first, and then the rest by name. */
static int by_path(const void *a, const void *b)
{
    return strverscmp(((const hd_placed_component *)a)->path,
                      ((const hd_placed_component *)b)->path);
}

typedef struct {
    char signals[2048], featured[2048];
} defaults;

static void add_glob(char *list, size_t size, const char *glob)
{
    size_t length = strlen(list);
    snprintf(list + length, size - length, ",%s", glob);
}

/* The first L2 slice and DRAM channel, where there are any, and the first part of each plugin. */
static defaults choose_defaults(const hd_gpu *gpu, const hd_placed_component *placed, size_t count)
{
    defaults chosen = {DEFAULT_SIGNALS, FEATURED_SIGNALS};
    for (size_t i = 0; i < count; i++) {
        const hd_component *component = placed[i].component;
        const hd_class *type = component->type;
        bool is_part = hd_parts_plugin_of(&gpu->machine.parts, component);
        if (component->instance || !(type->probes || type->ports.count))
            continue;
        if (is_part || type == &hd_l2 || type == &hd_dram || type == &hd_bridge)
            add_glob(chosen.signals, sizeof chosen.signals, placed[i].path);
        if (is_part)
            add_glob(chosen.featured, sizeof chosen.featured, placed[i].path);
    }
    return chosen;
}

static hd_time time_of(const hd_gpu *gpu, hd_cycle cycle)
{
    return cycle == HD_NEVER ? HD_NEVER : hd_clock_edge(gpu->machine.core_clock, cycle);
}

/* Opens `*waves` or, if that is NULL, only checks the globs. */
static bool plan_waves(hd_gpu *gpu, hd_wave_sink sink, const hd_wave_selection *selection,
                       hd_waves **waves, hd_error *error)
{
    hd_engine *engine = gpu->machine.engine;
    size_t count;
    hd_component *const *components = hd_engine_components(engine, &count);
    hd_placed_component *placed = calloc(count, sizeof *placed);
    if (!placed)
        return hd_fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        place(gpu, components[i], &placed[i]);
    qsort(placed + 1, count - 1, sizeof *placed, by_path);

#define CLOCK(name, ...) {#name, hd_engine_clock(engine, gpu->settings.clock.name)},
    const hd_named_clock clocks[] = {CLOCK_PARAMS(CLOCK)};
#undef CLOCK
    const defaults chosen = choose_defaults(gpu, placed, count);
    hd_waves_plan plan = {
        .sink = sink,
        .version = hd_version(),
        .signals = *selection->signals ? selection->signals : chosen.signals,
        .featured = chosen.featured,
        .from = time_of(gpu, selection->first_cycle),
        .to = selection->has_cycles ? time_of(gpu, selection->end_cycle) : HD_NEVER,
        .clocks = clocks,
        .clock_count = HD_COUNT(clocks),
        .components = placed,
        .component_count = count,
    };
    bool ok =
        waves ? (*waves = hd_waves_open(&plan, error)) != NULL : hd_waves_check_globs(&plan, error);
    free(placed);
    return ok;
}

hd_waves *hd_gpu_open_waves(hd_gpu *gpu, hd_wave_sink sink, const hd_wave_selection *selection,
                            hd_error *error)
{
    hd_waves *waves = NULL;
    return plan_waves(gpu, sink, selection, &waves, error) ? waves : NULL;
}

bool hd_gpu_check_waves(hd_gpu *gpu, const char *path, const hd_wave_selection *selection,
                        hd_error *error)
{
    return plan_waves(gpu, (hd_wave_sink){.path = path}, selection, NULL, error);
}

/* ---- When to record */

#define SEPARATORS ", \t"
#define DIGITS "0123456789"

static bool is_chosen(const recording *r, const char *name, uint64_t launch)
{
    const char *list = r->selection.kernels;
    for (size_t length; *(list += strspn(list, SEPARATORS)); list += length) {
        length = strcspn(list, SEPARATORS);
        char glob[HD_WAVES_LIST + 2];
        snprintf(glob, sizeof glob, "*%.*s*", (int)length, list);
        if (strspn(list, DIGITS) == length ? strtoull(list, NULL, 10) == launch
                                           : fnmatch(glob, name, 0) == 0)
            return true;
    }
    return !*r->selection.kernels;
}

static bool chosen_kernel_runs(const recording *r)
{
    for (size_t account = 0; account < HD_ACCOUNTS; account++) {
        const hd_command *command = r->gpu->running[account];
        if (command &&
            is_chosen(r, command->kernel.launch.kernel->name, command->kernel.launch.id - 1))
            return true;
    }
    return false;
}

static bool names_a_launch(const char *list)
{
    for (size_t length; *(list += strspn(list, SEPARATORS)); list += length)
        if (strspn(list, DIGITS) == (length = strcspn(list, SEPARATORS)))
            return true;
    return false;
}

/* A misspelt name should not wait for the end of a long run, though a later module may have it. */
static void warn_if_none_is_loaded(const recording *r)
{
    for (size_t m = 0; m < r->gpu->modules.count; m++) {
        const hd_ptx *ptx = r->gpu->modules.items[m]->ptx;
        for (size_t i = 0; i < hd_ptx_kernel_count(ptx); i++)
            if (is_chosen(r, hd_ptx_kernel_name(ptx, i), UINT64_MAX))
                return;
    }
    hd_error warning;
    hd_error_set(&warning, HD_ERROR_NOT_FOUND,
                 "--waves-kernel: no kernel that has been loaded so far matches \"%s\"",
                 r->selection.kernels);
    if (r->gpu->modules.count && !names_a_launch(r->selection.kernels))
        hd_tell_warning(r->gpu, warning.message);
}

/* Kernels come and go only in the host's tick, which is a step of its own. */
static bool on_step(void *context, uint64_t now, hd_error *error)
{
    recording *r = context;
    hd_cycle host = r->gpu->host->component.now;
    if (r->gpu->launches && !r->modules_searched) {
        r->modules_searched = true;
        warn_if_none_is_loaded(r);
    }
    if (host != r->judged || !host) {
        r->judged = host;
        r->wanted = (r->selection.has_cycles && !*r->selection.kernels) || chosen_kernel_runs(r);
        r->any_kernel_matched |= r->wanted;
    }
    return hd_waves_advance(r->waves, now, r->wanted, error);
}

static bool on_kernel(void *context, const hd_kernel_record *record, hd_error *error)
{
    (void)error;
    recording *r = context;
    if (is_chosen(r, record->name, record->launch))
        hd_waves_focus(r->waves, time_of(r->gpu, record->start_cycle),
                       time_of(r->gpu, record->end_cycle));
    return true;
}

static bool on_idle(void *context, hd_error *error)
{
    return hd_waves_flush(((recording *)context)->waves, error);
}

static bool check_recorded(const recording *r, hd_error *error)
{
    if (hd_waves_recorded_any(r->waves) || hd_gpu_stopped(r->gpu))
        return true;
    if (*r->selection.kernels && !r->any_kernel_matched)
        return hd_fail(error, HD_ERROR_NOT_FOUND,
                       "the waveforms are empty, since none of the %" PRIu64 " launches matches "
                       "\"%s\"; give part of a mangled name, or a launch's number from 0",
                       r->gpu->launches, r->selection.kernels);
    hd_tell_warning(r->gpu,
                    r->selection.has_cycles
                        ? "the waveforms are empty: nothing ran in the chosen cycles"
                        : "the waveforms are empty: no kernel ran, and no cycles were chosen");
    return true;
}

static bool on_finish(void *context, const char *stop_reason, hd_error *error)
{
    (void)stop_reason;
    recording *r = context;
    bool recorded = check_recorded(r, error);
    bool closed = hd_waves_close(r->waves, error);
    free(r);
    return recorded && closed;
}

bool hd_gpu_write_waves(hd_gpu *gpu, const char *path, const hd_wave_selection *selection,
                        hd_error *error)
{
    if (hd_gpu_is_functional(gpu) || hd_gpu_ticks(gpu))
        return hd_fail(error, HD_ERROR_INPUT,
                       "waveforms need a GPU in timing mode that has not run yet");
    recording *r = malloc(sizeof *r);
    if (!r)
        return hd_fail_no_memory(error);
    *r =
        (recording){.gpu = gpu,
                    .waves = hd_gpu_open_waves(gpu, (hd_wave_sink){.path = path}, selection, error),
                    .selection = *selection};
    hd_observer observer = {
        .context = r, .step = on_step, .kernel = on_kernel, .idle = on_idle, .finish = on_finish};
    if (r->waves && hd_gpu_observe(gpu, &observer, error))
        return true;
    if (r->waves)
        hd_waves_close(r->waves, &(hd_error){0});
    free(r);
    return false;
}
