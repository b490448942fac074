#include "isa/types.h"

#include <string.h>

#define TYPE_INFO(constant, name, bits, kind) [HD_##constant] = {name, bits, kind},
const hd_type_info hd_types[HD_TYPE_COUNT] = {[HD_NO_TYPE] = {"", 0, 0}, HD_TYPES(TYPE_INFO)};

hd_type hd_type_named(const char *name, size_t length)
{
    for (unsigned type = HD_PRED; length && type < HD_TYPE_COUNT; type++) {
        const char *known = hd_types[type].name;
        if (known[0] == name[0] && !strncmp(known, name, length) && !known[length])
            return (hd_type)type;
    }
    return HD_NO_TYPE;
}
