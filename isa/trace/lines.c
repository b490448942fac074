#include "isa/trace/lines.h"

#include "base/bits.h"
#include "isa/trace/scan.h"

#include <errno.h>
#include <inttypes.h>
#include <lzma.h>
#include <stdio.h>
#include <stdlib.h>

/* Reads start small, because many files are opened for their header alone. */
enum { MAX_LINE = 64 << 10, FIRST_READ = 1 << 10, MAX_READ = 64 << 10, PACKED_READ = 16 << 10 };
enum { XZ_MIB = 256 }; /* xz -9 needs 65 */

struct hd_lines {
    const char *path;
    FILE *file;
    uint64_t number;
    char *at, *end; /* text that has not been given out */
    size_t read_size;
    bool packed, ended;
    lzma_stream xz;
    lzma_ret xz_status;
    uint8_t input[PACKED_READ];
    char text[MAX_LINE + MAX_READ + 1];
};

static bool fail_to_read(const char *path, hd_error *error)
{
    return hd_fail(error, HD_ERROR_IO, "cannot read %s: %s", path, strerror(errno));
}

/* The first bytes tell xz from text. */
static bool start(hd_lines *lines, hd_error *error)
{
    static const char magic[] = "\3757zXZ";
    size_t got = fread(lines->text, 1, sizeof magic, lines->file);
    if (ferror(lines->file))
        return fail_to_read(lines->path, error);
    lines->packed = got == sizeof magic && memcmp(lines->text, magic, got) == 0;
    if (!lines->packed) {
        lines->end += got;
        return true;
    }
    lines->xz.next_in = (const uint8_t *)magic;
    lines->xz.avail_in = sizeof magic;
    return lzma_stream_decoder(&lines->xz, (uint64_t)XZ_MIB << 20, LZMA_CONCATENATED) == LZMA_OK ||
           hd_fail_no_memory(error);
}

hd_lines *hd_lines_open(const char *path, hd_error *error)
{
    hd_lines *lines = malloc(sizeof *lines);
    if (!lines) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    memset(lines, 0, offsetof(hd_lines, input));
    lines->path = path;
    lines->at = lines->end = lines->text;
    lines->read_size = FIRST_READ;
    lines->file = fopen(path, "rbe");
    if (lines->file ? start(lines, error) : fail_to_read(path, error))
        return lines;
    hd_lines_close(lines);
    return NULL;
}

void hd_lines_close(hd_lines *lines)
{
    if (!lines)
        return;
    if (lines->file)
        fclose(lines->file);
    lzma_end(&lines->xz);
    free(lines);
}

bool hd_lines_blame(const hd_lines *lines, hd_error *error)
{
    hd_error_prepend(error, "%s:%" PRIu64 ": ", lines->path, hd_max(lines->number, 1));
    return false;
}

static size_t unpack(hd_lines *lines)
{
    lzma_stream *xz = &lines->xz;
    xz->next_out = (uint8_t *)lines->end;
    xz->avail_out = lines->read_size;
    while (xz->avail_out && lines->xz_status == LZMA_OK) {
        if (!xz->avail_in) {
            xz->next_in = lines->input;
            xz->avail_in = fread(lines->input, 1, sizeof lines->input, lines->file);
        }
        lines->xz_status = lzma_code(xz, xz->avail_in ? LZMA_RUN : LZMA_FINISH);
    }
    return lines->read_size - xz->avail_out;
}

static bool fail_long_line(hd_error *error)
{
    return hd_fail(error, HD_ERROR_INPUT, "a line of over %d bytes; is this a trace?", MAX_LINE);
}

/* Damage is reported only once the text before it has been used, so that its line is known. */
static bool read_more(hd_lines *lines, hd_error *error)
{
    size_t left = (size_t)(lines->end - lines->at);
    if (left > MAX_LINE)
        return fail_long_line(error);
    lines->at = memmove(lines->text, lines->at, left);
    lines->end = lines->at + left;
    size_t got =
        lines->packed ? unpack(lines) : fread(lines->end, 1, lines->read_size, lines->file);
    lines->end += got;
    lines->ended = !got;
    lines->read_size = hd_min(2 * lines->read_size, MAX_READ);
    if (ferror(lines->file))
        return fail_to_read(lines->path, error);
    if (got || !lines->packed || lines->xz_status == LZMA_STREAM_END)
        return true;
    if (lines->xz_status == LZMA_MEMLIMIT_ERROR)
        return hd_fail(error, HD_ERROR_INPUT,
                       "the xz data needs more than %d MiB to unpack; pack it with plain xz",
                       XZ_MIB);
    if (lines->xz_status == LZMA_MEM_ERROR)
        return hd_fail_no_memory(error);
    return hd_fail(error, HD_ERROR_INPUT, "the xz data is %s; copy or record the trace again",
                   lines->xz_status == LZMA_BUF_ERROR ? "cut short" : "damaged");
}

static hd_text trimmed(const hd_lines *lines, char *at, char *end)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    while (end > at && hd_is_blank(end[-1]))
        end--;
    *end = '\0';
    hd_text line = {at, end};
    if (HD_UNLIKELY(lines->number == 1))
        hd_scan_words(&line, byte_order_mark);
    hd_scan_blanks(&line);
    return line;
}

/* A file with such line ends would be one long first line. */
static bool check_line_ends(const hd_lines *lines, const hd_text *line, hd_error *error)
{
    if (HD_LIKELY(lines->number > 1) || !strchr(line->at, '\r'))
        return true;
    hd_error_set(error, HD_ERROR_INPUT, "lines end in CR alone; save the file with LF or CRLF");
    return hd_lines_blame(lines, error);
}

bool hd_lines_next(hd_lines *lines, hd_text *line, hd_error *error)
{
    for (;;) {
        char *at = lines->at, *end = memchr(at, '\n', (size_t)(lines->end - at));
        if (HD_LIKELY(end) || (lines->ended && at < lines->end)) {
            lines->number++;
            if (HD_UNLIKELY(end && end - at > MAX_LINE))
                return fail_long_line(error) || hd_lines_blame(lines, error);
            lines->at = end ? end + 1 : lines->end;
            *line = trimmed(lines, at, end ? end : lines->end);
            if (line->at < line->end)
                return check_line_ends(lines, line, error);
        } else if (lines->ended) {
            *line = (hd_text){NULL, NULL};
            return true;
        } else if (!read_more(lines, error)) {
            lines->number++;
            return hd_lines_blame(lines, error);
        }
    }
}
