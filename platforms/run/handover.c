#include "platforms/run/handover.h"

#include "platforms/config/config.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define VARIABLE "HEDDLE_RUN"
#define VERSION "Heddle " HD_VERSION " handover 2"

/* Takes over `file`. */
static bool map(hd_handover *handover, int file, size_t size)
{
    void *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (page == MAP_FAILED) {
        close(file);
        return false;
    }
    *handover = (hd_handover){page, size, file};
    return true;
}

static bool share(hd_handover *handover, size_t size)
{
    int file = memfd_create("heddle-run", MFD_CLOEXEC);
    if (file < 0 || !map(handover, file, size))
        return false;
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), file);
    return ftruncate(file, (off_t)size) == 0 && setenv(VARIABLE, path, 1) == 0;
}

bool hd_handover_create(hd_handover *handover, const hd_config *config,
                        const hd_run_options *options, hd_error *error)
{
    size_t size;
    char *packed = hd_config_pack(config, &size);
    if (!packed)
        return hd_fail_no_memory(error);
    bool ok = share(handover, sizeof *handover->page + size);
    if (ok) {
        hd_handover_page *page = handover->page;
        page->flags = options->flags;
        page->threads = options->threads;
        page->gpgpusim_stats = options->gpgpusim_stats;
        page->profile = options->profile;
        snprintf(page->version, sizeof page->version, VERSION);
        snprintf(page->json, sizeof page->json, "%s", options->json ? options->json : "");
        snprintf(page->stats, sizeof page->stats, "%s", options->stats ? options->stats : "");
        snprintf(page->timeline, sizeof page->timeline, "%s",
                 options->timeline ? options->timeline : "");
        snprintf(page->waves, sizeof page->waves, "%s", options->waves ? options->waves : "");
        page->wave_selection = options->wave_selection;
        snprintf(page->gpu_name, sizeof page->gpu_name, "%s", hd_config_name(config));
        memcpy(page->config, packed, size);
    } else {
        hd_error_set(error, HD_ERROR_IO, "cannot share memory with the program: %s",
                     strerror(errno));
    }
    free(packed);
    return ok;
}

bool hd_handover_open(hd_handover *handover, hd_error *error)
{
    const char *path = getenv(VARIABLE);
    if (!path || !*path)
        return true;
    int file = open(path, O_RDWR | O_CLOEXEC);
    struct stat status = {0};
    if (file < 0 || !map(handover, file, fstat(file, &status) == 0 ? (size_t)status.st_size : 0))
        return hd_fail(error, HD_ERROR_IO,
                       "cannot reach `heddle run` through " VARIABLE "=%s: %s; it must outlive "
                       "the program, as the same user in the same container",
                       path, strerror(errno));
    if (handover->size > sizeof *handover->page &&
        memcmp(handover->page->version, VERSION, sizeof VERSION) == 0)
        return true;
    hd_handover_close(handover);
    return hd_fail(error, HD_ERROR_INPUT,
                   VARIABLE "=%s was not set by the `heddle run` of Heddle " HD_VERSION
                            "; use the command and the libraries of one installation",
                   path);
}

void hd_handover_close(hd_handover *handover)
{
    if (!handover->page)
        return;
    munmap(handover->page, handover->size);
    close(handover->file);
    handover->page = NULL;
}

hd_config *hd_handover_config(const hd_handover *handover, hd_error *error)
{
    const hd_handover_page *page = handover->page;
    return page ? hd_config_unpack(page->gpu_name, page->config, handover->size - sizeof *page,
                                   error)
                : hd_config_new(HD_DEFAULT_PRESET, error);
}

hd_run_options hd_handover_options(const hd_handover *handover)
{
    const hd_handover_page *page = handover->page;
    if (!page)
        return (hd_run_options){0};
    return (hd_run_options){.flags = page->flags,
                            .threads = page->threads,
                            .gpgpusim_stats = page->gpgpusim_stats,
                            .profile = page->profile,
                            .timeline = *page->timeline ? page->timeline : NULL,
                            .waves = *page->waves ? page->waves : NULL,
                            .wave_selection = page->wave_selection,
                            .json = *page->json ? page->json : NULL,
                            .stats = *page->stats ? page->stats : NULL};
}

/* Run N locks byte N. The kernel drops the lock when the process ends, and names its holder until
 * then, so no signal goes to a process id that has been reused. */
static struct flock lock_of(unsigned run)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = run, .l_len = 1};
}

unsigned hd_handover_join(const hd_handover *handover)
{
    if (!handover->page)
        return 0;
    unsigned run = handover->page->started++;
    struct flock lock = lock_of(run);
    fcntl(handover->file, F_SETLK, &lock);
    return run;
}

void hd_handover_report(const hd_handover *handover, int status)
{
    if (!handover->page)
        return;
    int seen = handover->page->status;
    while (seen < status && !atomic_compare_exchange_weak(&handover->page->status, &seen, status))
        continue;
}

unsigned hd_handover_signal(const hd_handover *handover, int signal)
{
    unsigned alive = 0;
    for (unsigned run = 0; handover->page && run < handover->page->started; run++) {
        struct flock lock = lock_of(run);
        if (fcntl(handover->file, F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
            continue;
        alive++;
        if (signal && lock.l_pid > 0)
            kill(lock.l_pid, signal);
    }
    return alive;
}
