/* The types of a buffer's elements. A value travels as its bits, in the low end of a uint64_t. */
#pragma once

#include "base/error.h"

#include <stdint.h>

typedef struct {
    const char *name;  /* PTX's: "f32" */
    const char *alias; /* NumPy's: "float32" */
    char kind;         /* 'u', 's', 'f', or 'b' for an integer of either sign */
    unsigned size;
    int fraction_bits; /* of a float */
} hd_element_type;

const hd_element_type *hd_element_type_named(const char *name, hd_error *error);
/* NULL if there is none. */
const hd_element_type *hd_element_type_of(char kind, unsigned size);

bool hd_element_is_integer_text(const char *text);
bool hd_element_parse(const hd_element_type *type, const char *text, uint64_t *bits,
                      hd_error *error);

/* An integer type wraps; a float rounds to nearest. */
uint64_t hd_element_from_index(const hd_element_type *type, uint64_t index);
/* Any integer, or a float in [0, 1), from 64 random bits. */
uint64_t hd_element_from_random(const hd_element_type *type, uint64_t random);

/* Exact for every type. */
long double hd_element_value(const hd_element_type *type, uint64_t bits);

enum { HD_ELEMENT_TEXT = 32 };

/* With enough digits to tell any two values apart. */
void hd_element_format(const hd_element_type *type, uint64_t bits, char text[HD_ELEMENT_TEXT]);
