#include "waveforms/writer_process.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char writer_program[] = "lib/heddle/heddle-hdf5";

/* The executable or shared library that this code is part of. */
static bool find_own_file(char path[PATH_MAX])
{
    Dl_info symbol;
    struct link_map *object;
    return dladdr1(writer_program, &symbol, (void **)&object, RTLD_DL_LINKMAP) &&
           realpath(object->l_name[0] ? object->l_name : "/proc/self/exe", path);
}

/* An installation or a build folder can be anywhere, so look in the folders above our own file.
 * A program with another owner is no part of it. */
static bool find_writer(char program[PATH_MAX], hd_error *error)
{
    char folder[PATH_MAX];
    struct stat own, found;
    if (!find_own_file(folder) || stat(folder, &own) != 0)
        return hd_fail(error, HD_ERROR_IO, "cannot tell where Heddle is installed: %s",
                       strerror(errno));
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (snprintf(program, PATH_MAX, "%s/%s", folder, writer_program) < PATH_MAX &&
            stat(program, &found) == 0 && found.st_uid == own.st_uid)
            return true;
    }
    return hd_fail(error, HD_ERROR_IO, "%s is missing from Heddle's installation; install it again",
                   writer_program);
}

/* Returns 0 or an errno value. In a session of its own, the writer is spared by signals to our
 * process group. It inherits no environment, which could preload the CUDA library into it. */
static int spawn(pid_t *pid, const char *program, const char *path, int socket)
{
    /* Only the writer ever opens its working file, and some cluster file systems refuse locks. */
    char *const environment[] = {(char *)"HDF5_USE_FILE_LOCKING=FALSE", NULL};
    char *const arguments[] = {(char *)program, (char *)path, NULL};
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_init(&files);
    int failure = posix_spawn_file_actions_adddup2(&files, socket, STDIN_FILENO);
    if (!failure)
        failure = posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    if (!failure)
        failure = posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    if (!failure)
        failure = posix_spawn(pid, program, &files, &attributes, arguments, environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return failure;
}

bool hd_writer_start(hd_writer_process *writer, const char *path, hd_error *error)
{
    char program[PATH_MAX];
    if (!find_writer(program, error))
        return false;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return hd_fail(error, HD_ERROR_IO, "cannot connect to %s: %s", program, strerror(errno));
    int failure = spawn(&writer->pid, program, path, ends[1]);
    close(ends[1]);
    if (failure) {
        close(ends[0]);
        return hd_fail(error, HD_ERROR_IO, "cannot start %s: %s", program, strerror(failure));
    }
    writer->socket = ends[0];
    return true;
}

bool hd_writer_answer(const hd_writer_process *writer, hd_error *error)
{
    hd_error answer;
    for (size_t have = 0; have < sizeof answer;) {
        ssize_t got = TEMP_FAILURE_RETRY(
            recv(writer->socket, (char *)&answer + have, sizeof answer - have, 0));
        if (got <= 0)
            return hd_fail(error, HD_ERROR_IO, "the process that writes the file was killed");
        have += (size_t)got;
    }
    if (answer.status != HD_OK)
        *error = answer;
    return answer.status == HD_OK;
}

bool hd_writer_send(const hd_writer_process *writer, const char *bytes, size_t size,
                    hd_error *error)
{
    while (size) {
        ssize_t sent = TEMP_FAILURE_RETRY(send(writer->socket, bytes, size, MSG_NOSIGNAL));
        if (sent < 0) {
            hd_error_set(error, HD_ERROR_IO, "%s", strerror(errno));
            if (errno == EPIPE || errno == ECONNRESET)
                hd_writer_answer(writer, error);
            return false;
        }
        bytes += sent;
        size -= (size_t)sent;
    }
    return true;
}

void hd_writer_stop(const hd_writer_process *writer)
{
    shutdown(writer->socket, SHUT_RDWR); /* a fork of the host program may hold a copy */
    close(writer->socket);
    TEMP_FAILURE_RETRY(waitpid(writer->pid, NULL, 0));
}
