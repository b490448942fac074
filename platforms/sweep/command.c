#include "platforms/sweep/command.h"

#include "platforms/cli/child.h"
#include "platforms/config/file.h"
#include "platforms/report/model.h"

#include <errno.h>
#include <libgen.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum { OUTPUT_MIB = 256 };

hd_path hd_heddle_path(void)
{
    hd_path self = {0};
    if (readlink("/proc/self/exe", self.text, sizeof self.text - 1) < 0)
        return hd_path_of("heddle");
    return hd_path_of("%s/bin/heddle", dirname(dirname(dirname(self.text))));
}

char **hd_command_words(const json_t *command)
{
    char **words = calloc(json_array_size(command) + 1, sizeof *words);
    EACH_ROW(words ? command : NULL, word)
        words[word_index] = (char *)json_string_value(word);
    return words;
}

static char *capture(char **words, int output, int *interruption, hd_error *error)
{
    hd_child_end end;
    if (!hd_child_run(words, output, &(hd_handover){0}, &end, error))
        return NULL;
    if (interruption && end.interruption)
        *interruption = end.interruption;
    if (!end.exit_status && !end.killed_by)
        return hd_file_read(hd_path_of("/proc/self/fd/%d", output).text, OUTPUT_MIB, &(size_t){0},
                            error);
    hd_error_set(error, HD_ERROR_IO, "%s failed", words[0]);
    return NULL;
}

char *hd_command_output(const json_t *command, int *interruption, hd_error *error)
{
    char **words = hd_command_words(command), *text = NULL;
    int output = memfd_create("output", MFD_CLOEXEC);
    if (words && output >= 0)
        text = capture(words, output, interruption, error);
    else
        hd_error_set(error, HD_ERROR_IO, "cannot start a program: %s", strerror(errno));
    if (output >= 0)
        close(output);
    free(words);
    return text;
}

sigset_t hd_hold_signals(void)
{
    sigset_t signals = hd_child_signals();
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signals;
}

int hd_await_signal(const sigset_t *signals, double seconds)
{
    double whole, part = modf(fmax(seconds, 0), &whole);
    int number = sigtimedwait(signals, NULL, &(struct timespec){(time_t)whole, (long)(part * 1e9)});
    return number > 0 ? number : 0;
}
