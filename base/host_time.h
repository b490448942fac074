/* The host's own clock, for progress and time limits. No simulated result may depend on it. */
#pragma once

#include <time.h>

static inline double hd_host_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}
