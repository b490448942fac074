#include "base/list.h"

#include "base/bits.h"

#include <stdlib.h>
#include <string.h>

bool hd_list_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    if (wanted <= *capacity)
        return true;
    size_t grown = hd_max(hd_max(wanted, 8), *capacity * 2);
    void *memory = NULL;
    memcpy(&memory, items, sizeof memory);
    memory = reallocarray(memory, grown, item_size);
    if (!memory)
        return false;
    memcpy(items, &memory, sizeof memory);
    *capacity = grown;
    return true;
}
