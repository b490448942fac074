/* From recorded addresses to the simulated device's. */
#pragma once

#include "isa/trace/record.h"

typedef struct {
    uint64_t shared_window, local_window; /* as recorded, or 0 */
    uint64_t local_base, local_stride;    /* where this warp's local memory lies */
    uint64_t local_mask;
} hd_address_view;

/* The record has an active lane among its instruction's `address_lanes`. */
void hd_record_access(const hd_record *record, const hd_address_view *view, hd_access *access);
