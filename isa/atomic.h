/* What the timing of an atomic operation depends on. */
#pragma once

#include "isa/access.h"

typedef enum { HD_ON_INTEGERS, HD_ON_FLOATS, HD_ON_DOUBLES } hd_atomic_numbers;

hd_atomic_numbers hd_atomic_numbers_of(hd_atomic atomic);
/* Whether ptxas has a warp whose lanes all give one address reduce their values, and send one. */
bool hd_atomic_combines(hd_atomic atomic, unsigned size);
