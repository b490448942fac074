/* Threads that help their caller with a job of a few microseconds, again and again.
 *
 * A job is offered, not assigned. The caller does it too, and then takes back the offers that no
 * worker has taken up, so a worker that is asleep, or has no core, or was lost in a fork, holds up
 * nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct hd_workers hd_workers;

/* Thread 0 is the caller. It must be able to do the whole job alone. */
typedef void hd_job_function(void *context, unsigned thread);

/* Starts threads 1 to `threads - 1`, or as many of them as the host allows. They take none of the
 * program's signals. NULL if memory ran out. */
hd_workers *hd_workers_new(unsigned threads, hd_job_function *job, void *context);
void hd_workers_free(hd_workers *workers);

/* Offers the job to the first `threads`, and waits for those that took part. Gives a bit for each.
 */
uint64_t hd_workers_run(hd_workers *workers, unsigned threads);

/* Starts them again if this is the child of a fork. */
void hd_workers_revive(hd_workers *workers);
/* The CPU time that they have had, in nanoseconds. */
uint64_t hd_workers_cpu_time(const hd_workers *workers);

/* The cores that the calling thread may run on, and that its container may keep busy. */
unsigned hd_host_cores(void);
/* The cores that a control group's cpu.max pays for, or UINT_MAX if it sets no limit. */
unsigned hd_quota_cores(const char *path);
/* A steady clock, in nanoseconds. */
uint64_t hd_host_time(void);
