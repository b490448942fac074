/* Filling an hd_error. The callee describes a failure; the caller decides what follows. */
#pragma once

#include <heddle/error.h>

#include <stdbool.h>

#define HD_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

void hd_error_set(hd_error *error, hd_status status, const char *format, ...) HD_PRINTF(3, 4);

/* Always false, so that `return hd_fail(...)` reads well. */
#define hd_fail(...) (hd_error_set(__VA_ARGS__), false)
#define hd_fail_no_memory(error) hd_fail(error, HD_ERROR_NO_MEMORY, "the host is out of memory")

/* Put more text, such as a place or a remedy, around the message. What does not fit is cut. */
void hd_error_prepend(hd_error *error, const char *format, ...) HD_PRINTF(2, 3);
void hd_error_append(hd_error *error, const char *format, ...) HD_PRINTF(2, 3);
