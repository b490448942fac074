#pragma once

#include "components/control.h"

/* Each is 0 for none. */
typedef struct {
    uint64_t ctas, completed_ctas, thread_instructions;
} hd_limits;

typedef struct {
    uint32_t clusters, sms_per_cluster;
    hd_resources sm;
    hd_limits limits;
} hd_distributor_setup;

extern const hd_class hd_distributor;
/* For fast-forward: the same parameters, but no launch latency, rate or counters. */
extern const hd_class hd_untimed_distributor;

/* The back door, for a run that is cut short: how far a kernel has got. False if it never took a
 * slot. */
bool hd_distributor_progress(const hd_component *distributor, uint64_t launch_id,
                             hd_account account, hd_job_report *report);
