/* The writer's answers to the simulator. Any failure ends the writer, which leaves the last
 * snapshot in place, so the rest of it need not pass errors back. */
#pragma once

#include "base/error.h"

#include <stddef.h>

void hd_reply_ok(void);
_Noreturn void hd_reply_failure(const char *format, ...) HD_PRINTF(1, 2);
/* Fails with the cause and the remedy for an errno value. */
_Noreturn void hd_reply_errno(int number);

/* From now on an HDF5 call that fails does not return. */
void hd_reply_to_hdf5_errors(void);
/* Returns `memory`, unless it is NULL. */
void *hd_allocated(void *memory);
void *hd_zeroed(size_t count, size_t size);
