/* What an access to banked shared memory costs. */
#pragma once

#include "isa/access.h"

typedef struct {
    uint8_t passes; /* through the banks */
    uint8_t least;  /* that it would take without conflicts */
} hd_bank_cost;

/* `banks` is 1 to 64. */
hd_bank_cost hd_shared_cost(const hd_access *access, unsigned banks);

/* The costs of recent patterns of offsets. Moving all lanes by whole words changes no cost. */
typedef struct {
    struct hd_bank_pattern {
        uint32_t offsets[HD_LANES]; /* from the first lane's word; 0 for a lane that is off */
        uint64_t shape;             /* lanes, size and kind */
        hd_bank_cost cost;
    } patterns[16];
} hd_bank_memo;

/* The same, but faster. A memo starts as zeros, and serves one number of banks. */
hd_bank_cost hd_recall_shared_cost(hd_bank_memo *memo, const hd_access *access, unsigned banks);
