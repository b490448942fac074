#include "isa/forms.h"

enum { MAX_WORDS = 24 };

/* A spelling, cut at its dots. */
typedef struct {
    struct {
        const char *text;
        size_t length;
    } items[MAX_WORDS];
    unsigned count;
} words;

static bool split(const char *spelling, words *w)
{
    for (w->count = 0; w->count < MAX_WORDS; spelling++) {
        size_t length = strcspn(spelling, ".");
        w->items[w->count].text = spelling;
        w->items[w->count++].length = length;
        spelling += length;
        if (!*spelling)
            return true;
    }
    return false;
}

/* Which of the element's alternatives the word is, counting from 1; 0 if it is none. */
static unsigned alternative_of(const char *element, const char *word, size_t length)
{
    for (unsigned index = 1;; index++) {
        size_t same = 0;
        while (same < length && element[same] == word[same])
            same++;
        const char *end = element + same;
        while (*end && *end != '|' && *end != '.' && *end != '?')
            end++;
        if (same == length && end == element + same)
            return index;
        if (*end != '|')
            return 0;
        element = end + 1;
    }
}

static bool fits(const char *element, const words *w, uint8_t *choice)
{
    if (!alternative_of(element, w->items[0].text, w->items[0].length))
        return false;
    uint32_t unused = (uint32_t)hd_low_bits(w->count);
    for (unsigned choices = 0; *element;) {
        size_t length = strcspn(element, ".");
        bool is_optional = element[length - 1] == '?';
        unsigned found = 0;
        HD_EACH_BIT(i, unused) {
            if ((found = alternative_of(element, w->items[i].text, w->items[i].length))) {
                unused &= ~(1U << i);
                break;
            }
        }
        if (!found && !is_optional)
            return false;
        if ((is_optional || memchr(element, '|', length)) && choices < HD_MAX_CHOICES)
            choice[choices++] = (uint8_t)(found - !is_optional);
        element += length + (element[length] == '.');
    }
    return !unused;
}

uint32_t hd_written_operands(const hd_form *form)
{
    if (!form->signature)
        return HD_ANY_COUNT;
    uint32_t count = 0;
    for (const char *word = form->signature; *(word += strspn(word, " "));) {
        const char *name = word + (*word == '=');
        count += *word != '|' && strncmp(name, "carry", 5) && strncmp(name, "stack", 5);
        word += *word == '{' ? strcspn(word, "}") + 1 : strcspn(word, " ");
    }
    return count;
}

static hd_match with_types(hd_match match, const words *w)
{
    for (unsigned i = 1, count = 0; i < w->count && count < HD_COUNT(match.types); i++) {
        hd_type type = hd_type_named(w->items[i].text, w->items[i].length);
        if (type)
            match.types[count++] = (uint8_t)type;
    }
    return match;
}

hd_match hd_find_form(hd_level level, const char *spelling, uint32_t operand_count)
{
    hd_match first = {0};
    words w;
    if (!split(spelling, &w))
        return first;
    for (const hd_family *const *family = hd_level_families(level); *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            hd_match match = {.form = &(*family)->forms[i]};
            if (!fits(match.form->pattern, &w, match.choice))
                continue;
            uint32_t written = hd_written_operands(match.form);
            if (written == operand_count || written == HD_ANY_COUNT)
                return with_types(match, &w);
            first = first.form ? first : match;
        }
    }
    return with_types(first, &w);
}
