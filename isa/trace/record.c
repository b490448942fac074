/* [LINE] PC MASK DESTINATIONS [R...] OPCODE SOURCES [R...] WIDTH [FORMAT ADDRESS...] [IMMEDIATE] */
#include "isa/trace/record.h"

#include "base/bits.h"
#include "isa/trace/scan.h"

enum { LISTED, STRIDED, DELTAS };

static bool scan_addresses(hd_text *text, hd_record *record, hd_error *error)
{
    uint64_t format, *address = record->address;
    unsigned active = hd_count_bits(record->lanes);
    hd_text start = *text;
    if (!hd_scan_decimal(text, &format) || format > DELTAS)
        return hd_scan_fail(&start, "an address format (0, 1 or 2)", error);
    record->is_strided = format == STRIDED;
    record->words = (uint8_t)(format == STRIDED ? 2 : active);
    if (format == LISTED) {
        for (size_t i = 0; i < active; i++)
            if (!hd_scan_hex(text, &address[i]))
                return hd_scan_fail(text, "an address for each active lane", error);
        return true;
    }
    if (!hd_scan_hex(text, &address[0]))
        return hd_scan_fail(text, "the first address", error);
    if (format == STRIDED)
        return hd_scan_signed(text, &address[1]) || hd_scan_fail(text, "a stride", error);
    for (size_t i = 1; i < active; i++) {
        if (!hd_scan_signed(text, &address[i]))
            return hd_scan_fail(text, "a distance for each further active lane", error);
        address[i] += address[i - 1];
    }
    return true;
}

static bool scan_word(hd_text *text, const char *what, uint32_t *word, hd_error *error)
{
    uint64_t value;
    hd_text start = *text;
    bool found = hd_scan_hex(text, &value) && value <= UINT32_MAX;
    *word = (uint32_t)value;
    return HD_LIKELY(found) || hd_scan_fail(&start, what, error);
}

bool hd_record_parse(hd_text line, const hd_trace_header *header, hd_sass_table *table,
                     hd_record *record, hd_error *error)
{
    uint64_t number;
    uint32_t pc;
    memset(record, 0, sizeof *record);
    if (header->has_line_numbers && !hd_scan_decimal(&line, &number))
        return hd_scan_fail(&line, "an instruction, starting with its source line", error);
    if (!scan_word(&line, "an instruction's PC", &pc, error) ||
        !scan_word(&line, "a mask of lanes", &record->lanes, error) ||
        !(record->sass = hd_sass_decode(table, pc, &line, error)) ||
        (record->sass->has_addresses && !scan_addresses(&line, record, error)))
        return false;
    /* The tracer gained the immediate while it still called itself version 4. */
    if (header->version == 5 || (header->version == 4 && !hd_scan_done(&line))) {
        if (!hd_scan_signed(&line, &number))
            return hd_scan_fail(&line, "an immediate", error);
        record->immediate = (uint8_t)number;
    }
    return hd_scan_done(&line) || hd_scan_fail(&line, "the end of the line", error);
}
