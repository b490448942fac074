#include "isa/trace/tape.h"

#include "base/bits.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Tapes start on a page of the file, so that each can be given back whole. */
enum { WINDOW = 4 << 10, PENDING = 64 << 10, PAGE = 4 << 10 };

static const char *folder(void)
{
    const char *given = getenv("TMPDIR");
    return given && *given ? given : P_tmpdir;
}

static bool fail_on_file(hd_error *error)
{
    return hd_fail(error, HD_ERROR_IO,
                   "cannot keep a long warp in a temporary file in %s: %s; set TMPDIR to a folder "
                   "with room",
                   folder(), strerror(errno));
}

static bool open_file(hd_spool *spool)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/heddle-trace-XXXXXX", folder());
    spool->file = mkostemp(path, O_CLOEXEC);
    spool->has_file = spool->file >= 0;
    return spool->has_file && unlink(path) == 0;
}

static bool write_pending(hd_spool *spool, hd_error *error)
{
    if (!spool->has_file && !open_file(spool))
        return fail_on_file(error);
    for (size_t done = 0; done < spool->used;) {
        ssize_t written =
            pwrite(spool->file, spool->pending + done, spool->used - done, (off_t)spool->file_size);
        if (written < 0)
            return fail_on_file(error);
        done += (size_t)written;
        spool->file_size += (size_t)written;
    }
    spool->used = 0;
    return true;
}

hd_record *hd_spool_room(hd_spool *spool, hd_error *error)
{
    if (!spool->pending && !(spool->pending = malloc(PENDING))) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    if (spool->used + HD_MAX_RECORD > PENDING && !write_pending(spool, error))
        return NULL;
    return (hd_record *)(spool->pending + spool->used);
}

bool hd_spool_cut(hd_spool *spool, hd_tape *tape, hd_error *error)
{
    bool is_long = spool->used > WINDOW || spool->file_size > spool->tape_start;
    *tape = (hd_tape){.window = malloc(is_long ? WINDOW : hd_max(spool->used, 1))};
    if (!tape->window)
        return hd_fail_no_memory(error);
    tape->at = tape->end = tape->window;
    if (!is_long) {
        if (spool->used)
            tape->end = mempcpy(tape->window, spool->pending, spool->used);
        spool->used = 0;
        return true;
    }
    if (!write_pending(spool, error))
        return false;
    tape->start = tape->next = spool->tape_start;
    tape->stop = spool->file_size;
    spool->tape_start = spool->file_size = hd_round_up(spool->file_size, PAGE);
    return hd_tape_refill(tape, spool, error);
}

void hd_spool_free(hd_spool *spool)
{
    if (spool->has_file)
        close(spool->file);
    free(spool->pending);
}

bool hd_tape_refill(hd_tape *tape, const hd_spool *spool, hd_error *error)
{
    size_t left = (size_t)(tape->end - tape->at);
    size_t size = hd_min(WINDOW - left, tape->stop - tape->next);
    tape->at = memmove(tape->window, tape->at, left);
    tape->end = tape->at + left + size;
    if (pread(spool->file, tape->at + left, size, (off_t)tape->next) != (ssize_t)size)
        return fail_on_file(error);
    tape->next += size;
    return true;
}

/* Where the file system cannot make holes, the space comes back when the kernel ends. */
void hd_tape_free(hd_tape *tape, const hd_spool *spool)
{
    free(tape->window);
    if (tape->stop)
        fallocate(spool->file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)tape->start,
                  (off_t)hd_round_up(tape->stop - tape->start, PAGE));
}
