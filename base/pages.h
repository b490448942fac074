/* The host's virtual memory. */
#pragma once

#include <stddef.h>

enum { HD_HUGE_PAGE = 2 << 20 };

/* For private memory with no file behind it. Whole pages go back to the host, and read as zeros
 * from then on. */
void hd_zero_pages(void *memory, size_t size);
