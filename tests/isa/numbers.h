/* Small whole numbers in the types of matrices' elements, which are given by name. */
#pragma once

#include "base/bits.h"
#include "isa/instructions/conversion.h"

#include <stdlib.h>
#include <string.h>

static inline unsigned bits_of(const char *type)
{
    if (*type == 'e')
        return 8;
    return (unsigned)strtoul(type + strcspn(type, "123468"), NULL, 10);
}

static inline uint64_t encode(const char *type, int value)
{
    if (!strchr(type, 'f') && *type != 'e')
        return (uint64_t)value & hd_low_bits(bits_of(type));
    hd_conversion how = {.from = hd_format_of(HD_S32),
                         .to = hd_format_of(hd_type_named(type, strlen(type)))};
    if (*type == 'e') /* e4m3 or e5m2 */
        how.to = (hd_format){.kind = 'f', .bits = 8, .fraction = (uint8_t)(type[3] - '0')};
    return hd_convert(&how, (uint32_t)value);
}
