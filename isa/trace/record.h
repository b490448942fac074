/* One execution of an instruction, in the form in which it waits to be replayed. */
#pragma once

#include "isa/trace/header.h"
#include "isa/trace/sass.h"

typedef struct {
    const hd_sass *sass;
    hd_lanes lanes;
    uint8_t words;     /* in `address` */
    bool is_strided;   /* `address` has the first and a stride, not one for each active lane */
    uint8_t immediate; /* its low bits */
    uint64_t address[];
} hd_record;

#define HD_MAX_RECORD (sizeof(hd_record) + HD_LANES * sizeof(uint64_t))

static inline size_t hd_record_size(const hd_record *record)
{
    return sizeof *record + record->words * sizeof *record->address;
}

/* `record` has room for HD_MAX_RECORD bytes. The message names no place. */
bool hd_record_parse(hd_text line, const hd_trace_header *header, hd_sass_table *table,
                     hd_record *record, hd_error *error);
