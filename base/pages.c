#include "base/pages.h"

#include "base/bits.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void hd_zero_pages(void *memory, size_t size)
{
    char *bytes = memory;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t before = hd_min(-(uintptr_t)bytes % page, size);
    size_t pages = (size - before) / page * page;
    memset(bytes, 0, before);
    if (pages)
        madvise(bytes + before, pages, MADV_DONTNEED);
    memset(bytes + before + pages, 0, size - before - pages);
}
