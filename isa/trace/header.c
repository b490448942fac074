#include "isa/trace/header.h"

#include "base/bits.h"
#include "isa/trace/scan.h"

#include <inttypes.h>

typedef struct {
    const char *key;
    size_t offset;
    enum { NAME, DIM, DECIMAL, HEX, UNUSED } kind;
    bool required;
    uint64_t least, most;
} field;

#define AT(member) offsetof(hd_trace_header, member)

static const field fields[] = {
    {"-kernel name", AT(name), NAME, true, 0, 0},
    {"-kernel id", 0, UNUSED, false, 0, 0},
    {"-grid dim", AT(grid), DIM, true, 0, 0},
    {"-block dim", AT(block), DIM, true, 0, 0},
    {"-shmem", AT(shared_bytes), DECIMAL, true, 0, UINT32_MAX},
    {"-nregs", AT(registers), DECIMAL, true, 0, 255},
    {"-binary version", AT(target), DECIMAL, true, 60, 89},
    {"-cuda stream id", AT(stream), DECIMAL, false, 0, UINT64_MAX},
    {"-shmem base_addr", AT(shared_window), HEX, false, 0, UINT64_MAX},
    {"-local mem base_addr", AT(local_window), HEX, false, 0, UINT64_MAX},
    {"-nvbit version", 0, UNUSED, false, 0, 0},
    {"-accelsim tracer version", AT(version), DECIMAL, true, 3, 5},
    {"-enable lineinfo", AT(has_line_numbers), DECIMAL, false, 0, 1},
};

static bool is_comment(hd_text line)
{
    return *line.at == '#' && !hd_scan_words(&line, "#BEGIN_TB") &&
           !hd_scan_words(&line, "#END_TB");
}

bool hd_trace_next_line(hd_lines *lines, hd_text *line, hd_error *error)
{
    do {
        if (!hd_lines_next(lines, line, error))
            return false;
    } while (line->at && is_comment(*line));
    return true;
}

static bool read_number(const field *f, hd_text *text, uint64_t *value, hd_error *error)
{
    if (!(f->kind == HEX ? hd_scan_hex(text, value) : hd_scan_decimal(text, value)))
        return hd_scan_fail(text, "a number", error);
    return (*value >= f->least && *value <= f->most) ||
           hd_fail(error, HD_ERROR_UNSUPPORTED,
                   "%s is %" PRIu64 ", but Heddle replays only %" PRIu64 " to %" PRIu64, f->key + 1,
                   *value, f->least, f->most);
}

static bool read_dim(hd_text *text, hd_dim *dim, hd_error *error)
{
    hd_text whole = *text;
    return (hd_scan_words(text, "(") && hd_scan_triple(text, &dim->x, &dim->y, &dim->z) &&
            hd_scan_words(text, ")") && dim->x && dim->y && dim->z) ||
           hd_scan_fail(&whole, "three sizes, such as (128,1,1)", error);
}

static bool read_value(const field *f, hd_text text, hd_arena *arena, void *value, hd_error *error)
{
    if (f->kind == UNUSED)
        return true;
    if (f->kind == NAME) {
        if (hd_scan_done(&text))
            return hd_scan_fail(&text, "the kernel's name", error);
        const char **name = value;
        *name = hd_arena_text(arena, text.at, (size_t)(text.end - text.at));
        return *name || hd_fail_no_memory(error);
    }
    return (f->kind == DIM ? read_dim(&text, value, error) : read_number(f, &text, value, error)) &&
           (hd_scan_done(&text) || hd_scan_fail(&text, "the end of the line", error));
}

static bool read_field(hd_text line, hd_arena *arena, hd_trace_header *header, uint64_t *seen,
                       hd_error *error)
{
    for (size_t i = 0; i < HD_COUNT(fields); i++) {
        hd_text value = line;
        if (!hd_scan_words(&value, fields[i].key) || !hd_scan_words(&value, "="))
            continue;
        if (*seen & hd_bit(i))
            return hd_fail(error, HD_ERROR_INPUT, "a second `%s`; a file holds one kernel",
                           fields[i].key);
        *seen |= hd_bit(i);
        return read_value(&fields[i], value, arena, (char *)header + fields[i].offset, error);
    }
    hd_scan_fail(&line, "a known header line or #BEGIN_TB", error);
    if (*line.at >= '0' && *line.at <= '9')
        hd_error_append(error, "; a raw trace must go through Accel-Sim's post-traces-processing");
    return false;
}

bool hd_trace_read_header(hd_lines *lines, hd_arena *arena, hd_trace_header *header,
                          hd_error *error)
{
    *header = (hd_trace_header){0};
    uint64_t seen = 0;
    for (hd_text line;;) {
        if (!hd_trace_next_line(lines, &line, error))
            return false;
        if (line.at && hd_scan_words(&line, "#BEGIN_TB"))
            break;
        if (!(line.at ? read_field(line, arena, header, &seen, error)
                      : hd_scan_fail(&line, "#BEGIN_TB", error)))
            return hd_lines_blame(lines, error);
    }
    for (size_t i = 0; i < HD_COUNT(fields); i++) {
        if (fields[i].required && !(seen & hd_bit(i))) {
            hd_error_set(error, HD_ERROR_INPUT,
                         "the header has no `%s`; record the trace with tracer version 3 to 5",
                         fields[i].key);
            return hd_lines_blame(lines, error);
        }
    }
    return true;
}
