#pragma once

#include "components/control.h"
#include "components/journal.h"

typedef struct {
    uint32_t index, sms;
    uint32_t warp_slots;
    bool reports_instructions; /* to the distributor, for limits.max_instructions */
    hd_journal *journal;       /* of its blocks; may be NULL */
} hd_sm_setup;

extern const hd_class hd_sm;
/* Stands in for it when only results are wanted. Its setup is an hd_functional_setup. */
extern const hd_class hd_functional_sm;
/* The same beside timed SMs: it has counters of its own, and takes as few cycles as it can. */
extern const hd_class hd_fast_forward_sm;

typedef struct {
    hd_sm_setup sm;
    const struct hd_storage *storage;
    /* If not NULL, is shown every access, so that caches can be kept warm. */
    void (*show)(const void *context, const hd_access *access);
    const void *context;
} hd_functional_setup;
