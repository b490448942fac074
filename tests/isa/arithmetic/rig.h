/* Runs single rows of the instruction tables on bare registers, at every vector level. */
#pragma once

#include "isa/levels.h"
#include "tests/isa/arithmetic/exact.h"
#include "tests/testing.h"

enum { MOST_OPERANDS = 7, MOST_SOURCES = 5, MOST_RESULTS = 2 };

/* One spelling of an instruction, such as "add.rz.f32", and the row that it picks. */
typedef struct {
    const char *spelling;
    const hd_form *row;
    hd_instruction op;
    unsigned source_count, result_count;
    struct {
        unsigned operand;
        hd_type type;
    } sources[MOST_SOURCES], results[MOST_RESULTS];
} form;

/* What one lane reads and writes, in the order of the signature. A predicate is 0 or 1. Results
 * are cut to their types' widths, except that cvt's are extended to 32 bits. */
typedef struct {
    uint64_t sources[MOST_SOURCES], results[MOST_RESULTS];
} lane_values;

/* This host runs the levels below this one. */
hd_level usable_levels(void);

/* `constants` is NULL, or the value of every source. False if the spelling is not supported. */
bool form_decode(form *f, hd_level level, const char *spelling, const uint64_t *constants);
bool is_supported(const char *spelling);

bool has(const form *f, const char *modifier);
hd_type source_type(const form *f, unsigned index);
/* The letter that follows the r of its rounding modifier; 'n' if it has none. */
char rounding_mode(const form *f);
/* Applies .sat, .relu and .satfinite to a rounded result. */
uint64_t clamp_float(const form *f, layout l, uint64_t bits);

/* Calls `visit` with each spelling of a pattern, which is written as in hd_form. */
void each_spelling(const char *pattern, void (*visit)(const char *spelling, void *context),
                   void *context);

/* Says whether `got->results` is right for `got->sources`. */
typedef bool judge(const form *f, const lane_values *got);

/* Runs a form, decoded at each usable level, on random sources with many edge cases. The levels
 * must agree, and satisfy the judge if there is one. */
void check_levels(const form *levels, hd_lanes lanes, uint64_t *seed, judge *is_right);

/* Every spelling of the pattern must be supported, and satisfy the judge at every level. */
void check(const char *pattern, judge *is_right);

/* Result `index` of one instruction, on which all levels must agree. */
uint64_t evaluate(const char *spelling, unsigned index, const uint64_t sources[MOST_SOURCES]);

#define assert_gives(expected, spelling, ...) \
    assert_int_equal(evaluate(spelling, 0, (const uint64_t[MOST_SOURCES]){__VA_ARGS__}), expected)
#define assert_second_gives(expected, spelling, ...) \
    assert_int_equal(evaluate(spelling, 1, (const uint64_t[MOST_SOURCES]){__VA_ARGS__}), expected)
