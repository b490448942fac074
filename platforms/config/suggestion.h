/* "Did you mean": offer each valid name, and the nearest is kept. */
#pragma once

#include "base/error.h"

#include <stddef.h>

enum { HD_SUGGESTION_LENGTH = 128 };

/* Start with {.wanted = NAME}. */
typedef struct {
    const char *wanted;
    char best[HD_SUGGESTION_LENGTH];
    size_t distance;
} hd_suggestion;

void hd_suggestion_offer(hd_suggestion *suggestion, const char *name);
/* Adds "; did you mean NAME?" to the message. False if no name came near. */
bool hd_suggestion_append(const hd_suggestion *suggestion, hd_error *error);
