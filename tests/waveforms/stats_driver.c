/* stats_driver PATH SAMPLES MICROSECONDS: streams counters that test_stats_h5py.py can predict,
 * pausing between samples. Prints "open" and "idle" as it goes, and closes the file once its
 * standard input ends. */
#include "base/bits.h"
#include "waveforms/stats.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNTERS = 3, MOST_INSTANCES = 37, GROUPS = 3, KERNELS = 70, LONG_NAME = 100000 };

static const hd_counter counters[COUNTERS] = {
    {"dead", "event", "Never moves"},
    {"small", "µs", "Fits in two bytes"},
    {"wide", "byte", "Needs up to five bytes"},
};

static void advance(uint64_t values[][MOST_INSTANCES][COUNTERS], uint64_t sample)
{
    if (sample / 280 % 3 == 2) /* whole chunks of zeros */
        return;
    for (uint64_t group = 0; group < GROUPS; group++) {
        for (uint64_t instance = 0; instance < MOST_INSTANCES; instance++) {
            uint64_t hash = (sample * 1000 + group * 100 + instance) * UINT64_C(0x9e3779b97f4a7c15);
            values[group][instance][1] += hash >> 54;
            values[group][instance][2] += hash >> (24 + hash % 40);
        }
    }
}

/* Launch 0 first, then the last, and so on down to launch 1. */
static bool report_kernels(hd_stats *stats, hd_error *error)
{
    static char long_name[LONG_NAME + 1];
    memset(long_name, 'x', LONG_NAME);
    for (uint64_t turn = 0; turn < KERNELS; turn++) {
        uint64_t launch = (KERNELS - turn) % KERNELS;
        char name[32];
        snprintf(name, sizeof name, "kernel_%u", (unsigned)launch);
        uint64_t shares[GROUPS * COUNTERS];
        for (size_t i = 0; i < HD_COUNT(shares); i++)
            shares[i] = 100 * launch + i;
        hd_kernel_record record = {.name = launch == 5 ? long_name : name,
                                   .launch = launch,
                                   .cycles = 7 * launch,
                                   .thread_instructions = launch << 40,
                                   .counters = shares};
        if (!hd_stats_kernel(stats, &record, error))
            return false;
    }
    return true;
}

static void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static bool stream(const char *path, uint64_t samples, useconds_t pause, hd_error *error)
{
    uint64_t values[GROUPS][MOST_INSTANCES][COUNTERS] = {0};
    const uint64_t *rows[GROUPS][MOST_INSTANCES];
    for (size_t group = 0; group < GROUPS; group++)
        for (size_t instance = 0; instance < MOST_INSTANCES; instance++)
            rows[group][instance] = values[group][instance];
    uint64_t changed_in[MOST_INSTANCES];
    const hd_counter_group groups[GROUPS] = {
        {"sm", counters, COUNTERS, MOST_INSTANCES, rows[0], NULL, changed_in},
        {"absent", counters, COUNTERS, 0, rows[1], NULL, changed_in},
        {"l2", counters, COUNTERS, 1, rows[2], NULL, changed_in}};
    hd_stats_run run = {"9.8.7", "toy", "timing", "l2:\n  size: 6MiB\n", groups, GROUPS};
    hd_stats *stats = hd_stats_open(path, &run, error);
    if (!stats)
        return false;
    say("open");
    bool ok = report_kernels(stats, error);
    for (uint64_t sample = 0; ok && sample < samples; sample++) {
        advance(values, sample);
        for (size_t instance = 0; instance < MOST_INSTANCES; instance++)
            changed_in[instance] = sample + 1;
        ok = hd_stats_sample(stats, 1000 * (sample + 1), error);
        if (pause)
            usleep(pause);
    }
    if (hd_stats_flush(stats, error)) {
        say("idle");
        getchar();
    }
    return hd_stats_close(stats, "finished", error);
}

int main(int argc, char **argv)
{
    hd_error error = {.message = "usage: stats_driver PATH SAMPLES MICROSECONDS"};
    if (argc == 4 && stream(argv[1], strtoull(argv[2], NULL, 10),
                            (useconds_t)strtoul(argv[3], NULL, 10), &error))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
