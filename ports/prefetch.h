/* Asking the host to bring memory into its cache. A machine of many SMs does not fit there, and
 * waiting for one line at a time would be most of the run. */
#pragma once

#include "base/bits.h"

static inline void hd_prefetch_line(const void *address)
{
    __builtin_prefetch(address);
    __asm__ volatile(""); /* or GCC drops a function that only prefetches, as having no effect */
}

static inline void hd_prefetch_bytes(const void *start, size_t bytes)
{
    for (size_t offset = 0; offset < bytes; offset += HD_HOST_LINE)
        hd_prefetch_line((const char *)start + offset);
}
