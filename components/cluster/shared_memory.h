/* What an access to banked shared memory costs. */
#pragma once

#include "isa/access.h"

typedef struct {
    unsigned passes; /* through the banks */
    unsigned least;  /* that it would take without conflicts */
} hd_bank_cost;

/* `banks` is 1 to 64. */
hd_bank_cost hd_shared_cost(const hd_access *access, unsigned banks);
