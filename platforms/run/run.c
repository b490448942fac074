#include "platforms/run/run.h"

#include "base/host_time.h"
#include "platforms/config/config.h"
#include "platforms/gpgpusim/stats.h"
#include "platforms/run/exit_status.h"
#include "platforms/run/figure.h"
#include "platforms/run/handover.h"
#include "platforms/run/interrupt.h"
#include "platforms/run/output.h"
#include "platforms/run/results.h"
#include "platforms/run/timeline.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_MESSAGES = 50 };

#define PROGRESS_SECONDS 0.25

/* What has been printed, so that it is printed once. */
typedef struct {
    char *texts[MAX_MESSAGES];
    size_t count;
    bool overflowed;
} message_log;

struct hd_run {
    hd_gpu *gpu;
    hd_handover handover;
    hd_results results;
    hd_tally printed;           /* the run, at the last line of runtime statistics */
    hd_gpgpusim_stats gpgpusim; /* its `out` is NULL unless they are wanted */
    char *json, *stats, *timeline, *waves;
    hd_wave_selection wave_selection;
    pid_t owner;
    double started, progress_due;
    bool progress_shown, finished, stop_is_excused;
    int status;
    message_log warnings, failures;
};

/* ---- Speaking to the user */

static void clear_progress(hd_run *run)
{
    if (run->progress_shown)
        fputs("\r\033[K", stderr);
    run->progress_shown = false;
}

/* In cycles or, without timing, in instructions. */
static bool show_progress(void *context, hd_error *error)
{
    (void)error;
    hd_run *run = context;
    double time = hd_host_seconds(), seconds = time - run->started;
    if (time < run->progress_due)
        return true;
    run->progress_due = time + PROGRESS_SECONDS;
    run->progress_shown = true;
    bool timed = !(hd_gpu_flags(run->gpu) & HD_GPU_FUNCTIONAL);
    uint64_t done = timed ? hd_gpu_cycles(run->gpu) : hd_tally_of_run(run->gpu).warp_instructions;
    fprintf(stderr, "\rheddle: %s %s, kernels done: %s, %.0f s (%s/s)\033[K",
            hd_figure_count(done).text, timed ? "cycles" : "warp instructions",
            hd_figure_count(run->results.kernels.count).text, seconds,
            hd_figure_scaled((double)done / seconds, "").text);
    return true;
}

static bool print_interval(void *context, hd_error *error)
{
    (void)error;
    hd_run *run = context;
    clear_progress(run);
    hd_results_print_interval(&run->results, &run->printed, stderr);
    return true;
}

/* The program is about to go on, and may print. */
static bool yield_terminal(void *context, hd_error *error)
{
    (void)error;
    clear_progress(context);
    return true;
}

static void say_once(hd_run *run, message_log *log, const char *kind, const char *text)
{
    if (log->overflowed)
        return;
    for (size_t i = 0; i < log->count; i++)
        if (log->texts[i] && strcmp(log->texts[i], text) == 0)
            return;
    clear_progress(run);
    log->overflowed = log->count == MAX_MESSAGES;
    if (log->overflowed) {
        fprintf(stderr, "heddle: further %ss are not shown\n", kind);
        return;
    }
    fprintf(stderr, "heddle: %s: %s\n", kind, text);
    log->texts[log->count++] = strdup(text);
}

void hd_run_warn(hd_run *run, const char *text)
{
    say_once(run, &run->warnings, "warning", text);
}

void hd_run_note(hd_run *run, const char *text)
{
    say_once(run, &run->warnings, "note", text);
}

static bool is_requested_stop(const hd_error *error)
{
    return error->status == HD_ERROR_LIMIT || error->status == HD_ERROR_INTERRUPTED;
}

void hd_run_fail(hd_run *run, const hd_error *error)
{
    if (is_requested_stop(error))
        return;
    say_once(run, &run->failures, "error", error->message);
    run->status = run->status ? run->status : EXIT_FAILURE;
    hd_handover_report(&run->handover, EXIT_FAILURE);
}

void hd_run_excuse(hd_run *run, const hd_error *error)
{
    hd_run_warn(run, error->message);
    run->stop_is_excused = hd_gpu_stopped(run->gpu);
}

/* ---- Starting */

static void note_warning(void *context, const char *text)
{
    hd_run_warn(context, text);
}

static bool note_kernel(void *context, const hd_kernel_record *record, hd_error *error)
{
    hd_run *run = context;
    if (!hd_results_add(&run->results, record, error))
        return false;
    if (!run->gpgpusim.out)
        return true;
    clear_progress(run);
    return hd_gpgpusim_stats_kernel(&run->gpgpusim, record, hd_host_seconds() - run->started,
                                    error);
}

static void warn_of_idle_limit(hd_run *run, const hd_config *config)
{
    if (hd_gpu_flags(run->gpu) & HD_GPU_FUNCTIONAL && hd_config_get(config, "limits.max_cycles"))
        hd_run_warn(run, "limits.max_cycles has no effect without timing; bound the run with "
                         "limits.max_instructions instead");
}

static bool start(hd_run *run, const hd_config *config, const hd_run_options *options,
                  unsigned number, hd_error *error)
{
    run->owner = getpid();
    run->started = hd_host_seconds();
    run->progress_due = run->started + PROGRESS_SECONDS;
    if ((options->json && !(run->json = hd_output_numbered(options->json, number))) ||
        (options->timeline && !(run->timeline = hd_output_numbered(options->timeline, number))) ||
        (options->stats && !(run->stats = hd_output_numbered(options->stats, number))))
        return hd_fail_no_memory(error);
    if (options->waves && !(run->waves = hd_output_numbered(options->waves, number)))
        return hd_fail_no_memory(error);
    run->wave_selection = options->wave_selection;
    run->gpu = run->results.gpu =
        hd_gpu_new_with_threads(config, options->flags, options->threads, error);
    if (!run->gpu || (options->profile && !hd_gpu_profile(run->gpu, error)))
        return false;
    warn_of_idle_limit(run, config);
    hd_interrupt_watch(run->gpu);
    run->gpgpusim =
        (hd_gpgpusim_stats){.gpu = run->gpu, .out = options->gpgpusim_stats ? stdout : NULL};
    hd_observer observer = {
        .context = run, .report = print_interval, .kernel = note_kernel, .warning = note_warning};
    if (isatty(STDERR_FILENO)) {
        observer.pulse = show_progress;
        observer.idle = observer.printing = yield_terminal;
    }
    return hd_gpu_observe(run->gpu, &observer, error);
}

bool hd_run_open_outputs(hd_run *run, hd_error *error)
{
    /* First, so that a bad glob costs no earlier file. */
    if (run->waves && !hd_gpu_write_waves(run->gpu, run->waves, &run->wave_selection, error))
        return false;
    if (run->gpgpusim.out)
        hd_gpgpusim_stats_begin(&run->gpgpusim);
    if (run->timeline && !hd_gpu_write_timeline(run->gpu, run->timeline, error))
        return false;
    return !run->stats || hd_gpu_write_stats(run->gpu, run->stats, error);
}

bool hd_run_check_outputs(hd_run *run, hd_error *error)
{
    return !run->waves || hd_gpu_check_waves(run->gpu, run->waves, &run->wave_selection, error);
}

hd_run *hd_run_new(const hd_config *config, const hd_run_options *options, hd_error *error)
{
    hd_run *run = calloc(1, sizeof *run);
    if (run ? start(run, config, options, 0, error) : hd_fail_no_memory(error))
        return run;
    hd_run_free(run);
    return NULL;
}

static bool start_from_environment(hd_run *run, hd_error *error)
{
    if (!hd_handover_open(&run->handover, error))
        return false;
    unsigned number = hd_handover_join(&run->handover);
    hd_run_options options = hd_handover_options(&run->handover);
    hd_config *config = hd_handover_config(&run->handover, error);
    bool ok =
        config && start(run, config, &options, number, error) && hd_run_open_outputs(run, error);
    hd_config_free(config);
    return ok;
}

hd_run *hd_run_from_environment(hd_error *error)
{
    hd_run *run = calloc(1, sizeof *run);
    if (!run) {
        (void)hd_fail_no_memory(error);
        hd_complain(error, EXIT_FAILURE);
        return NULL;
    }
    if (start_from_environment(run, error))
        return run;
    hd_run_fail(run, error);
    hd_run_free(run);
    return NULL;
}

hd_gpu *hd_run_gpu(const hd_run *run)
{
    return run->gpu;
}

/* ---- Ending */

void hd_run_note_program_time(hd_run *run, double seconds)
{
    run->results.program_seconds = seconds;
}

bool hd_run_must_end(const hd_run *run)
{
    const hd_error *stop = hd_gpu_stopped(run->gpu);
    return hd_interrupt_signal() || (stop && is_requested_stop(stop));
}

void hd_run_on_interrupt(hd_run *run, void (*end)(void *context), void *context)
{
    if (!hd_interrupt_call(end, context))
        hd_run_warn(run,
                    "cannot start a thread; Ctrl-C will wait for the program's next CUDA call");
}

static void report(hd_run *run)
{
    clear_progress(run);
    if (run->gpgpusim.out)
        hd_gpgpusim_stats_end(&run->gpgpusim, !run->status && !hd_interrupt_signal());
    fflush(stdout); /* the program's words come first, where both go to one place */
    hd_error error;
    bool json_failed = run->json && !hd_results_write_json(&run->results, run->json, &error);
    /* A summary of nothing would only bury the error. */
    if (!run->status || run->results.kernels.count) {
        hd_results_print(&run->results, stderr);
        if (run->stats)
            fprintf(stderr, "  statistics    %s\n", run->stats);
        if (run->timeline)
            fprintf(stderr, "  timeline      %s\n", run->timeline);
        if (run->waves)
            fprintf(stderr, "  waveforms     %s\n", run->waves);
        if (run->json && !json_failed)
            fprintf(stderr, "  JSON          %s\n", run->json);
    }
    if (json_failed)
        hd_run_fail(run, &error);
}

int hd_run_finish(hd_run *run)
{
    if (run->finished || getpid() != run->owner)
        return run->status;
    run->finished = true;
    hd_error error;
    if (hd_gpu_stopped(run->gpu) && !run->stop_is_excused)
        hd_run_fail(run, hd_gpu_stopped(run->gpu));
    if (!hd_gpu_finish(run->gpu, &error))
        hd_run_fail(run, &error);
    hd_results_close(&run->results, hd_host_seconds() - run->started);
    if (run->results.kernels.count && run->results.total.skipped == run->results.kernels.count)
        hd_run_warn(run, "the filter chose no launch, so none was timed; the summary lists the "
                         "kernels' names and launches");
    report(run);
    if (hd_interrupt_signal())
        run->status = HD_EXIT_SIGNALLED + hd_interrupt_signal();
    hd_handover_report(&run->handover, run->status);
    if (run->handover.page)
        run->handover.page->finished++;
    hd_interrupt_forget(run->gpu);
    return run->status;
}

static void free_log(message_log *log)
{
    for (size_t i = 0; i < log->count; i++)
        free(log->texts[i]);
}

void hd_run_free(hd_run *run)
{
    if (!run)
        return;
    hd_interrupt_forget(run->gpu);
    hd_gpu_free(run->gpu);
    hd_handover_close(&run->handover);
    free_log(&run->warnings);
    free_log(&run->failures);
    hd_results_free(&run->results);
    hd_gpgpusim_stats_free(&run->gpgpusim);
    free(run->waves);
    free(run->json);
    free(run->stats);
    free(run->timeline);
    free(run);
}
