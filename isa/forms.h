/* Finding the table row that an instruction's spelling fits. */
#pragma once

#include "isa/levels.h"

typedef struct {
    const hd_form *form;
    uint8_t types[2], choice[HD_MAX_CHOICES];
    /* For isa/lower/ to fill in, once for each spelling. */
    uint8_t role, recipe;
    uint32_t written; /* hd_written_operands */
} hd_match;

#define HD_ANY_COUNT UINT32_MAX

/* How many operands the PTX writes for a row; HD_ANY_COUNT if it has no signature. */
uint32_t hd_written_operands(const hd_form *form);

/* The first row that fits. If none takes `operand_count` operands, the first that fits otherwise.
 * If there is none at all, `form` is NULL. */
hd_match hd_find_form(hd_level level, const char *spelling, uint32_t operand_count);
