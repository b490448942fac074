#include "waveforms/waves/layout.h"

#include "base/bits.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_LINE \
    "[*] Heddle layout 1. A run replaces this file until GTKWave has saved over it.\n"

enum { MOST_ROWS = 100 };
enum { HEXADECIMAL = 0x22, DECIMAL = 0x24, BINARY = 0x28 }; /* GTKWave's flags for a row */

static bool is_the_users(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return false;
    char line[sizeof FIRST_LINE];
    bool theirs = fgets(line, sizeof line, file) && strcmp(line, FIRST_LINE) != 0;
    fclose(file);
    return theirs;
}

/* The path's last three names. GTKWave would show only what follows a dot. */
static void write_label(FILE *file, const char *path)
{
    size_t dots = 0;
    path += sizeof HD_TOP_SCOPE;
    for (const char *c = path; *c; c++)
        dots += *c == '.';
    for (; dots > 2; dots--)
        path = strchr(path, '.') + 1;
    fputs("+{", file);
    for (; *path; path++)
        fputc(*path == '.' ? '/' : *path, file);
    fputs("} ", file);
}

static void write_row(FILE *file, const hd_signal *signal)
{
    bool is_hexadecimal = strcmp(signal->probe->unit, "bits") == 0;
    fprintf(file, "@%x\n", signal->bits <= 1 ? BINARY : is_hexadecimal ? HEXADECIMAL : DECIMAL);
    write_label(file, signal->path);
    fputs(signal->path, file);
    if (signal->bits > 1)
        fprintf(file, "[%u:0]", signal->bits - 1);
    fputc('\n', file);
}

/* Returns how many rows it wrote. */
static size_t write_rows(FILE *file, hd_signals *signals, bool only_featured)
{
    size_t rows = 0;
    for (size_t i = 0; i < signals->list.count && rows < MOST_ROWS; i++) {
        if (only_featured && !hd_globs_match(&signals->featured, signals->list.items[i].path))
            continue;
        write_row(file, &signals->list.items[i]);
        rows++;
    }
    return rows;
}

static bool write_file(const char *path, const char *dump, hd_signals *signals, hd_time from,
                       hd_time to)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return false;
    /* At zoom -z, 200 pixels span 2^z picoseconds, and the window shows four times that. */
    unsigned zoom = (unsigned)(100 * log2((double)(to - from) / 3.5 + 1));
    fprintf(file,
            FIRST_LINE "[dumpfile] \"%s\"\n[savefile] \"%s\"\n[timestart] %" PRIu64 "\n"
                       "[size] 1400 900\n*-%u.%02u %" PRIu64 "\n[treeopen] " HD_TOP_SCOPE ".\n"
                       "[sst_width] 190\n[signals_width] 340\n",
            dump, path, from, zoom / 100, zoom % 100, from + (to - from) / 2);
    if (signals->list.count <= MOST_ROWS || !write_rows(file, signals, true))
        write_rows(file, signals, false);
    return fclose(file) == 0;
}

bool hd_layout_write(const char *dump, hd_signals *signals, hd_time from, hd_time to,
                     hd_error *error)
{
    char *path;
    if (asprintf(&path, "%.*s.gtkw", (int)(strrchr(dump, '.') - dump), dump) < 0)
        return hd_fail_no_memory(error);
    bool ok = is_the_users(path) || write_file(path, dump, signals, from, to) ||
              hd_fail(error, HD_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    free(path);
    return ok;
}
