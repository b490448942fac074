/* One run, as a front end sees it: the options, a GPU, and the outputs that the user asked for.
 *
 * A run speaks to the user on standard error (warnings, failures, progress, the summary) and turns
 * Ctrl-C and SIGTERM into hd_gpu_interrupt. It never exits: its owner does. Like its GPU, it is
 * used by one thread at a time. */
#pragma once

#include "platforms/gpu/gpu.h"
#include "platforms/gpu/waves.h"

typedef struct hd_run hd_run;

typedef struct {
    unsigned flags;           /* of hd_gpu_new */
    unsigned threads;         /* of hd_gpu_set_threads */
    const char *json, *stats; /* absolute paths, or NULL */
    const char *timeline;     /* likewise; not with HD_GPU_FUNCTIONAL */
    bool gpgpusim_stats;      /* to standard output */
    bool profile;             /* into the statistics */
    bool dry_run;             /* a launch file is only checked */
    const char *waves;        /* an absolute path, or NULL */
    hd_wave_selection wave_selection;
} hd_run_options;

/* Keeps neither argument, and touches no file yet. */
hd_run *hd_run_new(const hd_config *config, const hd_run_options *options, hd_error *error);
/* Call it once the inputs have proved good, before the first launch. */
bool hd_run_open_outputs(hd_run *run, hd_error *error);
/* Instead of that, in a dry run: what can be checked without touching a file. */
bool hd_run_check_outputs(hd_run *run, hd_error *error);

/* The run that `heddle run` described in the environment or, without it, a v100 with no output
 * files. Its outputs are open. Gives NULL only after it has told the user why, and made
 * `heddle run` fail.
 *
 * `heddle run` sees to it that the program loads Heddle's libcudart, whatever its RPATH, and
 * reports a program that never gets here. */
hd_run *hd_run_from_environment(hd_error *error);

hd_gpu *hd_run_gpu(const hd_run *run);

/* Tells the user at once, and makes the run fail even if the program ignores the error or crashes:
 * for missing or bad PTX, a refused launch, a fault or a deadlock. It may be given any error of a
 * stopped GPU, again and again: a repeat is not printed, and a limit or interrupt is no failure. */
void hd_run_fail(hd_run *run, const hd_error *error);

/* Instead of that, for a refused launch or a fault that the program expects: only a warning. */
void hd_run_excuse(hd_run *run, const hd_error *error);

/* Tells the user of something that does not fail the run. A repeat is not printed. */
void hd_run_warn(hd_run *run, const char *text);
/* Likewise, for advice that goes with the message before it. */
void hd_run_note(hd_run *run, const char *text);

/* True once a limit or an interrupt has stopped the GPU. The program must then not go on, since it
 * would check results that were never computed: flush its output, finish the run and exit with the
 * status that hd_run_finish gives. */
bool hd_run_must_end(const hd_run *run);

/* For an owner whose host code may be far from its next wait. After Ctrl-C or SIGTERM, `end` is
 * called on a thread of its own. It should take the owner's lock (the wait in progress has been
 * interrupted), and end the program as for hd_run_must_end, with _exit. */
void hd_run_on_interrupt(hd_run *run, void (*end)(void *context), void *context);

/* How much of the run so far went to the program's own host code. */
void hd_run_note_program_time(hd_run *run, double seconds);

/* Ends the GPU's run without waiting for queued work, completes the files and prints the summary.
 * Gives 0, 1 if the run failed, or 128 + the signal that interrupted it. `heddle run` learns this
 * by itself, and prefers it to a status of 0 from the program. Later calls, and calls in a forked
 * child, only give the status. */
int hd_run_finish(hd_run *run);

void hd_run_free(hd_run *run);
