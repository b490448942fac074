/* What the timing of an atomic operation depends on. */
#pragma once

#include "isa/access.h"

typedef enum { HD_ON_INTEGERS, HD_ON_FLOATS, HD_ON_DOUBLES } hd_atomic_numbers;

hd_atomic_numbers hd_atomic_numbers_of(hd_atomic atomic);
