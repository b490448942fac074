#include "waveforms/hdf5/reply.h"

#include <errno.h>
#include <hdf5.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

static void reply(const hd_error *answer)
{
    /* If the simulator has gone, there is nobody left to tell. */
    send(STDIN_FILENO, answer, sizeof *answer, MSG_NOSIGNAL);
}

void hd_reply_ok(void)
{
    reply(&(hd_error){.status = HD_OK});
}

void hd_reply_failure(const char *format, ...)
{
    hd_error answer = {.status = HD_ERROR_IO};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(answer.message, sizeof answer.message, format, arguments);
    va_end(arguments);
    reply(&answer);
    _exit(EXIT_FAILURE); /* HDF5 would try the failed write again at exit */
}

static bool is_lack_of_room(int number)
{
    return number == ENOSPC || number == EDQUOT || number == EFBIG;
}

void hd_reply_errno(int number)
{
    hd_reply_failure("%s; %s", strerror(number),
                     is_lack_of_room(number)
                         ? "make room, or raise stats.interval for fewer samples"
                         : "name a file in a folder that exists and that you may write to");
}

static herr_t reply_with_cause(unsigned depth, const H5E_error2_t *cause, void *unused)
{
    (void)depth;
    (void)unused;
    hd_reply_failure("HDF5: %s", cause->desc);
}

static herr_t on_hdf5_error(hid_t stack, void *unused)
{
    if (is_lack_of_room(errno))
        hd_reply_errno(errno);
    H5Ewalk2(stack, H5E_WALK_UPWARD, reply_with_cause, unused);
    hd_reply_failure("HDF5 failed");
}

void hd_reply_to_hdf5_errors(void)
{
    H5Eset_auto2(H5E_DEFAULT, on_hdf5_error, NULL);
}

void *hd_zeroed(size_t count, size_t size)
{
    return hd_allocated(calloc(count + 1, size));
}

void *hd_allocated(void *memory)
{
    if (!memory)
        hd_reply_failure("the host is out of memory");
    return memory;
}
