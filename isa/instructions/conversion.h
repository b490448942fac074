/* Conversion of one value between any two of PTX's number formats, in any rounding. It is the
 * general path behind cvt; the common cases also have vector code. */
#pragma once

#include "isa/types.h"

#include <stdbool.h>
#include <stdint.h>

/* In the order .rn, .rz, .rm, .rp. */
typedef enum { HD_NEAREST, HD_TOWARD_ZERO, HD_DOWN, HD_UP } hd_rounding;

typedef struct {
    char kind;        /* 'u', 's' or 'f' */
    uint8_t bits;     /* of a float: the sign, the exponent and the fraction */
    uint8_t fraction; /* bits */
    uint8_t padding;  /* zero bits below the fraction, as in tf32 */
} hd_format;

/* For a packed type, the format of one element. */
hd_format hd_format_of(hd_type type);

typedef struct {
    hd_format to, from;
    hd_rounding rounding;
    bool integral; /* round to a whole number, as .rni and the like do */
    bool ftz, sat, relu, satfinite;
} hd_conversion;

/* Ignores the bits above the source. An integer result is extended to 64 bits. */
uint64_t hd_convert(const hd_conversion *conversion, uint64_t bits);
