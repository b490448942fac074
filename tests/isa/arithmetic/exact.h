/* A reference for rounding that shares no method with the simulator: it holds results exactly, in
 * quadruple precision, and finds the nearest encoding by bisection. */
#pragma once

#include "isa/types.h"

#include <float.h>
#include <stdbool.h>
#include <stdint.h>

#if LDBL_MANT_DIG == 113
typedef long double quad;
#else
__extension__ typedef __float128 quad;
#endif

__extension__ typedef __int128 wide;
__extension__ typedef unsigned __int128 unsigned_wide;

/* Ignores the bits above the type. */
wide integer_value(hd_type type, uint64_t bits);
wide clamp_to(hd_type type, wide x);

/* The bits in a float's fields. */
typedef struct {
    unsigned exponent, fraction;
} layout;

/* Of a packed type, one element. */
layout layout_of(hd_type type);
unsigned width_of(layout l);
uint64_t sign_bit(layout l);
uint64_t infinity_in(layout l);
bool is_nan_in(layout l, uint64_t bits);

/* Ignores the bits above the format. With `flush`, a subnormal is zero. */
double value_of(layout l, uint64_t bits, bool flush);

/* (high + low) / divisor, where low is far below high, or the square root of that. */
typedef struct {
    quad high, low, divisor;
    bool is_root;
} exact;

exact exact_value(quad x);
exact exact_sum(quad a, quad b);

/* `mode` is the letter of .rn, .rz, .rm or .rp, or 'a' for .rna. `x` is finite and not zero. With
 * `flush`, a result is zero if it would be below the normal range even at full precision. */
uint64_t round_exact(layout l, exact x, char mode, bool flush);
/* The same for any double. A NaN gives all ones but the sign. */
uint64_t round_double(layout l, double x, char mode, bool flush);
