/* How Heddle's programs end. */
#pragma once

#include <heddle/error.h>
#include <stdio.h>

enum {
    HD_EXIT_USAGE = 2,
    HD_EXIT_SIGNALLED = 128, /* plus the signal, as shells have it */
};

/* Prints the error, and gives the status back. */
static inline int hd_complain(const hd_error *error, int status)
{
    fprintf(stderr, "heddle: error: %s\n", error->message);
    return status;
}
