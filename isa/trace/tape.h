/* A warp's records, written once and read once. A trace lists warp after warp while the SM runs
 * them side by side, so a resident block has to be kept somewhere: a short tape stays in memory,
 * and a long one goes to a temporary file, of which a window is in memory. */
#pragma once

#include "isa/trace/record.h"

/* Writes one tape at a time. A zeroed spool is empty. */
typedef struct {
    uint8_t *pending; /* the part of that tape that is not in the file */
    size_t used;
    bool has_file;
    int file;
    uint64_t tape_start, file_size;
} hd_spool;

typedef struct {
    uint8_t *at, *end; /* the next record, and the end of the window */
    uint8_t *window;
    uint64_t start, next, stop; /* in the file: the tape, and where the window ends */
} hd_tape;

/* Room for one more record, which hd_spool_keep adds to the tape. */
hd_record *hd_spool_room(hd_spool *spool, hd_error *error);

static inline void hd_spool_keep(hd_spool *spool, const hd_record *record)
{
    spool->used += hd_record_size(record);
}

/* Ends the tape. Free it even after a failure. */
bool hd_spool_cut(hd_spool *spool, hd_tape *tape, hd_error *error);
void hd_spool_free(hd_spool *spool);

/* Whether hd_tape_refill must come before the next record is looked at. */
static inline bool hd_tape_runs_low(const hd_tape *tape)
{
    return (size_t)(tape->end - tape->at) < HD_MAX_RECORD && tape->next < tape->stop;
}

bool hd_tape_refill(hd_tape *tape, const hd_spool *spool, hd_error *error);
void hd_tape_free(hd_tape *tape, const hd_spool *spool);
