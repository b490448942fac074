/* Part of the audit library. As it is loaded, libsystemc clears a pool of 3 MB that only its
 * integer types use, and the page faults of that are a tenth of a short run. So it gets a memset
 * that hands whole pages back instead: they read as zeros, and cost nothing until they are used. */
#include "platforms/cli/fast_start.h"

#include "base/pages.h"

#include <string.h>

enum { POOL_BYTES = 1 << 20 };

static void *lazy_memset(void *bytes, int value, size_t size)
{
    if (value || size < POOL_BYTES)
        return memset(bytes, value, size);
    hd_zero_pages(bytes, size);
    return bytes;
}

unsigned hd_fast_start_bindings(const struct link_map *object)
{
    return strstr(object->l_name, "/libc.so") ? LA_FLG_BINDTO : 0;
}

uintptr_t hd_fast_start_bind(const struct link_map *asker, const char *name, uintptr_t address)
{
    return !strcmp(name, "memset") && strstr(asker->l_name, "/libsystemc") ? (uintptr_t)lazy_memset
                                                                           : address;
}
