#include "platforms/config/suggestion.h"

#include "base/bits.h"

#include <ctype.h>
#include <string.h>

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, over three rolling rows. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][HD_SUGGESTION_LENGTH] = {0};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            row[j] = hd_min(hd_min(above[j], row[j - 1]) + 1,
                            above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                row[j] = hd_min(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void hd_suggestion_offer(hd_suggestion *suggestion, const char *name)
{
    size_t length = strlen(name), wanted_length = strlen(suggestion->wanted);
    if (length >= HD_SUGGESTION_LENGTH || wanted_length >= HD_SUGGESTION_LENGTH)
        return;
    size_t distance = edit_distance(suggestion->wanted, wanted_length, name, length);
    bool near = distance <= 1 + wanted_length / 4 ||
                (wanted_length >= 4 && strcasestr(name, suggestion->wanted));
    if (near && (!*suggestion->best || distance < suggestion->distance)) {
        memcpy(suggestion->best, name, length + 1);
        suggestion->distance = distance;
    }
}

bool hd_suggestion_append(const hd_suggestion *suggestion, hd_error *error)
{
    if (!*suggestion->best)
        return false;
    hd_error_append(error, "; did you mean %s?", suggestion->best);
    return true;
}
