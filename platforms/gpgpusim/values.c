/* The forms that GPGPU-Sim's values take. */
#include "base/bits.h"
#include "platforms/gpgpusim/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* The bounds keep the rules' products within 64 bits. */
enum { MAX_COUNT = 1 << 24, MAX_FIELD = 1 << 16, MAX_PARTS = 32, PART_LENGTH = 96 };

typedef struct {
    char items[MAX_PARTS][PART_LENGTH];
    size_t count; /* 0 if there are too many, or one is too long */
} parts;

static parts split(const char *text, const char *separators)
{
    parts result = {0};
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        if (result.count == MAX_PARTS || length >= PART_LENGTH)
            return (parts){0};
        memcpy(result.items[result.count++], text, length);
        text += length;
    }
    return result;
}

static bool fail_form(const char *text, const char *form, hd_error *error)
{
    return hd_fail(error, HD_ERROR_INPUT, "\"%.100s\" is not of the form %s", text, form);
}

static bool read_number(const char *text, uint64_t most, uint64_t *value, hd_error *error)
{
    return hd_param_parse(&(hd_param){"", "count", 0, 0, most, ""}, text, value, error);
}

static bool read_fields(const parts *from, size_t first, size_t count, uint64_t *fields,
                        hd_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (!read_number(from->items[first + i], MAX_FIELD, &fields[i], error))
            return false;
    return true;
}

static bool read_list(const char *text, const char *separators, size_t least, size_t most,
                      const char *form, uint64_t *fields, hd_error *error)
{
    parts list = split(text, separators);
    if (list.count < least || list.count > most)
        return fail_form(text, form, error);
    return read_fields(&list, 0, list.count, fields, error);
}

static bool read_scalar(const char *text, uint64_t most, uint64_t *value, hd_error *error)
{
    if (text[0] == '0' && isdigit((unsigned char)text[1]) && text[strspn(text, "0")])
        return hd_fail(error, HD_ERROR_INPUT,
                       "GPGPU-Sim would read %.40s as octal; drop the leading zero", text);
    return read_number(text, most, value, error);
}

bool hd_read_switch(const char *text, uint64_t *fields, hd_error *error)
{
    return hd_param_parse(&(hd_param){"", "bool", 0, 0, 1, ""}, text, fields, error);
}

bool hd_read_count(const char *text, uint64_t *fields, hd_error *error)
{
    return read_scalar(text, MAX_COUNT, fields, error);
}

bool hd_read_large_count(const char *text, uint64_t *fields, hd_error *error)
{
    return read_scalar(text, INT64_MAX, fields, error);
}

bool hd_read_opcodes(const char *text, uint64_t *fields, hd_error *error)
{
    return read_list(text, ", ", OPCODE_DIV + 1, OPCODE_SHFL + 1, "ADD,MAX,MUL,MAD,DIV[,SHFL]",
                     fields, error);
}

bool hd_read_pair(const char *text, uint64_t *fields, hd_error *error)
{
    return read_list(text, ", ", 2, 2, "LATENCY,INITIATION", fields, error);
}

bool hd_read_pipeline(const char *text, uint64_t *fields, hd_error *error)
{
    /* Early versions had a SIMD width as a third field, which GPGPU-Sim now skips. */
    return read_list(text, ": ", 2, 3, "THREADS:32", fields, error) &&
           ((fields[1] == 32 && fields[0] % 32 == 0) ||
            hd_fail(error, HD_ERROR_UNSUPPORTED,
                    "%.100s: Heddle's warps have 32 threads; give a multiple of 32, and :32",
                    text));
}

bool hd_read_clocks(const char *text, uint64_t *fields, hd_error *error)
{
    static const hd_param clock = {"", "Hz", 0, 0, INT64_MAX, ""};
    parts clocks = split(text, ": ");
    if (clocks.count != CLOCK_DRAM + 1)
        return fail_form(text, "CORE:ICNT:L2:DRAM, in MHz", error);
    for (size_t i = 0; i < clocks.count; i++) {
        char megahertz[PART_LENGTH + sizeof "MHz"];
        snprintf(megahertz, sizeof megahertz, "%.*sMHz", PART_LENGTH, clocks.items[i]);
        if (!hd_param_parse(&clock, megahertz, &fields[i], error))
            return false;
    }
    return true;
}

bool hd_read_cache(const char *text, uint64_t *fields, hd_error *error)
{
    enum { GEOMETRY, POLICIES, MSHRS, QUEUE };
    if (strcasecmp(text, "none") == 0)
        return true;
    parts groups = split(text, ", "), geometry = split(groups.items[GEOMETRY], ":");
    parts mshrs = split(groups.items[MSHRS], ":"), queue = split(groups.items[QUEUE], ":");
    size_t first = isalpha((unsigned char)*geometry.items[0]) != 0; /* version 3 had no S or N */
    if (groups.count <= QUEUE || geometry.count != first + 3 || mshrs.count != 3)
        return fail_form(text, "S:SETS:LINE:WAYS,L:B:m:L:P,A:MSHRS:MERGES,QUEUE[:0,32], or none",
                         error);
    return read_fields(&geometry, first, 3, &fields[CACHE_SETS], error) &&
           read_fields(&mshrs, 1, 2, &fields[CACHE_MSHRS], error) &&
           read_fields(&queue, 0, 1, &fields[CACHE_MISS_QUEUE], error);
}

bool hd_read_scheduler(const char *text, uint64_t *fields, hd_error *error)
{
    /* In the order of sm.scheduler's words. */
    static const hd_param kinds = {"", "lrr|gto|two_level_active", 0, 0, 2, ""};
    parts scheduler = split(text, ": ");
    return hd_param_parse(&kinds, scheduler.items[0], &fields[SCHEDULER_KIND], error) &&
           read_fields(&scheduler, 1, scheduler.count > 1, &fields[SCHEDULER_GROUP], error);
}

static bool read_named_timings(const char *text, uint64_t *fields, hd_error *error)
{
#define NAME(name) #name,
    static const char *const names[] = {HD_DRAM_TIMINGS(NAME)};
#undef NAME
    parts words = split(text, "=:; ");
    uint64_t seen = 0;
    for (size_t i = 0; i < words.count; i += 2) {
        size_t field = 0;
        while (field < HD_COUNT(names) && strcasecmp(names[field], words.items[i]) != 0)
            field++;
        if (field == HD_COUNT(names))
            return hd_fail(error, HD_ERROR_INPUT,
                           "\"%s\" is none of GPGPU-Sim's DRAM timings, such as RCD",
                           words.items[i]);
        if (!read_fields(&words, i + 1, 1, &fields[field], error)) {
            hd_error_prepend(error, "%s: ", names[field]);
            return false;
        }
        seen |= hd_bit(field);
    }
    uint64_t missing = hd_low_bits(DRAM_nbkgrp) & ~seen;
    return !missing || hd_fail(error, HD_ERROR_INPUT, "%s is missing; give all from nbk to WR",
                               names[hd_lowest_bit(missing)]);
}

bool hd_read_dram_timing(const char *text, uint64_t *fields, hd_error *error)
{
    fields[DRAM_nbkgrp] = 1;
    if (!(strchr(text, '=') ? read_named_timings(text, fields, error)
                            : read_list(text, ": ", DRAM_nbkgrp, DRAM_RTPL + 1,
                                        "nbk=16:CCD=1:RRD=3:...", fields, error)))
        return false;
    return (fields[DRAM_nbkgrp] && fields[DRAM_nbk] % fields[DRAM_nbkgrp] == 0) ||
           hd_fail(error, HD_ERROR_INPUT, "nbk must be a multiple of nbkgrp");
}

/* A letter for each address bit, highest first: D channel, R row, B bank, C and S column. */
bool hd_read_address_map(const char *text, uint64_t *fields, hd_error *error)
{
    enum { ADDRESS_BITS = 64, MOST_BITS = 32 };
    parts map = split(text, "@;");
    uint64_t channel_bit = ADDRESS_BITS, column_bits = 0, bit = ADDRESS_BITS;
    bool named = map.count == 3 && strcasecmp(map.items[0], "dramid") == 0;
    if (named && !read_fields(&map, 1, 1, &channel_bit, error))
        return false;
    for (const char *at = map.items[named ? 2 : 0]; *at; at++) {
        int letter = toupper((unsigned char)*at);
        bit -= strchr("DRBCS0", letter) != NULL;
        column_bits += letter == 'C' || letter == 'S';
        channel_bit = letter == 'D' && !named ? bit : channel_bit;
    }
    if (bit != 0 || channel_bit > MOST_BITS || column_bits > MOST_BITS)
        return fail_form(text, "dramid@BIT;MAP, with one of 0RBCS for each of 64 bits", error);
    fields[MAP_INTERLEAVE] = hd_bit(channel_bit);
    fields[MAP_ROW] = hd_bit(column_bits);
    return true;
}

bool hd_read_runtime_stat(const char *text, uint64_t *fields, hd_error *error)
{
    parts stat = split(text, ": ");
    char *end = NULL;
    fields[RUNTIME_FLAGS] = strtoull(stat.items[1], &end, 16);
    if (stat.count < 1 || stat.count > 2 || *end)
        return fail_form(text, "CYCLES[:FLAGS], with FLAGS in hexadecimal", error);
    return read_number(stat.items[0], INT64_MAX, &fields[RUNTIME_INTERVAL], error);
}
