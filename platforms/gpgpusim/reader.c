/* Options from a file or by name. A file is words, where # starts a comment and quotes make one
 * word of several, even across lines. As in GPGPU-Sim, a repeated option's last value counts. */
#include "base/arena.h"
#include "platforms/config/file.h"
#include "platforms/config/values.h"
#include "platforms/gpgpusim/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { FILE_MIB = 1, WORD_LENGTH = 1024 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

typedef struct {
    const char *file; /* NULL for an option that is set by name */
    unsigned line;
} place;

/* Options on their way into a copy of the configuration. */
typedef struct {
    hd_config *config;
    hd_arena paths;
    bool changed[HD_GPGPUSIM_MAPPED];
    place places[HD_GPGPUSIM_MAPPED];
    hd_error *error;
} batch;

typedef struct {
    const char *next;
    place at;
} scanner;

static bool blame(place at, hd_error *error)
{
    if (at.file)
        hd_error_prepend(error, "%s:%u: ", at.file, at.line);
    return false;
}

static bool blame_option(const batch *b, size_t option)
{
    hd_error_prepend(b->error, "-%s: ", hd_option_at(option).name);
    return blame(b->places[option], b->error);
}

static bool is_include(const char *name)
{
    return strcasecmp(name + (*name == '-'), "config") == 0;
}

bool hd_gpgpusim_is_option(const char *name)
{
    size_t index = 0;
    return is_include(name) || hd_option_find(name, &index);
}

/* ---- Words */

/* Skips spaces and comments, and gives whether a word follows. */
static bool find_word(scanner *s)
{
    while (*s->next == '#' || isspace((unsigned char)*s->next)) {
        s->at.line += *s->next == '\n' || (*s->next == '\r' && s->next[1] != '\n');
        s->next += *s->next == '#' ? strcspn(s->next, "\r\n") : 1;
    }
    return *s->next;
}

static bool take_word(scanner *s, char word[WORD_LENGTH], hd_error *error)
{
    place start = s->at;
    bool quoted = *s->next == '"';
    s->next += quoted;
    for (size_t used = 0;;) {
        size_t length = strcspn(s->next, quoted ? "\"# \t\n\v\f\r" : "# \t\n\v\f\r");
        if (used + length + 2 > WORD_LENGTH) {
            hd_error_set(error, HD_ERROR_INPUT, "a value is longer than %d characters%s",
                         WORD_LENGTH - 2, quoted ? "; is a closing quote missing?" : "");
            return blame(start, error);
        }
        used += (size_t)snprintf(word + used, WORD_LENGTH - used, "%s%.*s",
                                 used && length ? " " : "", (int)length, s->next);
        s->next += length;
        if (!quoted || *s->next == '"') {
            s->next += quoted;
            return true;
        }
        if (!find_word(s)) {
            hd_error_set(error, HD_ERROR_INPUT, "the quote that opens here is never closed");
            return blame(start, error);
        }
    }
}

/* ---- Options */

static bool store(batch *b, size_t option, const char *value, place at)
{
    hd_gpgpusim_options *options = &b->config->gpgpusim;
    memset(options->fields[option], 0, sizeof options->fields[option]);
    b->changed[option] = options->known[option] = true;
    b->places[option] = at;
    hd_value_reader *read = hd_option_at(option).read;
    if (!value && read != hd_read_switch)
        hd_error_set(b->error, HD_ERROR_INPUT, "its value is missing");
    else if (read(value ? value : "1", options->fields[option], b->error))
        return true;
    return blame_option(b, option);
}

static bool fail_unknown(const char *name, hd_error *error)
{
    hd_suggestion suggestion = {.wanted = name + (*name == '-')};
    hd_gpgpusim_offer_names(&suggestion);
    hd_error_set(error, HD_ERROR_INPUT, "unknown option \"%.100s\"", name);
    if (strchr(name, '='))
        hd_error_append(error, "; a space, and no =, goes before the value");
    else if (!hd_suggestion_append(&suggestion, error))
        hd_error_append(error, "; `heddle params --gpgpusim` lists them all");
    return false;
}

static bool read_file(batch *b, const char *path);

static bool include(batch *b, const char *name, place at)
{
    char *path = hd_file_beside(at.file ? at.file : "", name);
    const char *kept = path ? hd_arena_text(&b->paths, path, strlen(path)) : NULL;
    free(path);
    if (!kept)
        return hd_fail_no_memory(b->error);
    return (hd_config_note_file(b->config, kept, b->error) && read_file(b, kept)) ||
           blame(at, b->error);
}

/* `value` is NULL if none follows, which turns a switch on. */
static bool take_option(batch *b, const char *name, const char *value, place at)
{
    size_t option = 0;
    if (is_include(name))
        return include(b, value ? value : "", at);
    if (!hd_option_find(name, &option))
        return fail_unknown(name, b->error) || blame(at, b->error);
    b->config->gpgpusim.given[option] = at.file ? HD_GIVEN_IN_FILE : HD_GIVEN_BY_NAME;
    return option >= OPTION_MAPPED_COUNT || store(b, option, value, at);
}

static bool starts_option(const char *word)
{
    return word[0] == '-' && !isdigit((unsigned char)word[1]);
}

static bool read_options(batch *b, scanner *s)
{
    if (!find_word(s))
        return hd_fail(b->error, HD_ERROR_INPUT, "%s: the file sets no option", s->at.file);
    while (find_word(s)) {
        place at = s->at;
        char name[WORD_LENGTH], value[WORD_LENGTH];
        if (!take_word(s, name, b->error))
            return false;
        if (!starts_option(name)) {
            hd_error_set(b->error, HD_ERROR_INPUT,
                         "expected an option such as -gpgpu_n_clusters, and found \"%.100s\"; a "
                         "value with spaces needs quotes, and a comment a #",
                         name);
            return blame(at, b->error);
        }
        bool has_value = find_word(s) && !starts_option(s->next);
        if ((has_value && !take_word(s, value, b->error)) ||
            !take_option(b, name, has_value ? value : NULL, at))
            return false;
    }
    return true;
}

static bool read_file(batch *b, const char *path)
{
    size_t size = 0, mark = strlen(BYTE_ORDER_MARK);
    char *text = hd_file_read(path, FILE_MIB, &size, b->error);
    if (!text)
        return false;
    scanner s = {text + (strncmp(text, BYTE_ORDER_MARK, mark) == 0 ? mark : 0), {path, 1}};
    bool ok = strlen(text) == size
                  ? read_options(b, &s)
                  : hd_fail(b->error, HD_ERROR_INPUT,
                            "%s: has NUL bytes; save the file as UTF-8 text", path);
    free(text);
    return ok;
}

/* GPGPU-Sim cannot start without -gpgpu_cache:dl2. A file that has it describes a whole GPU, and
 * counts on GPGPU-Sim's defaults; any other only changes what it names. */
static bool add_defaults(batch *b)
{
    for (size_t i = 0; b->changed[OPTION_L2] && i < OPTION_MAPPED_COUNT; i++)
        if (!b->changed[i] && hd_option_at(i).initial &&
            !store(b, i, hd_option_at(i).initial, b->places[OPTION_L2]))
            return false;
    return true;
}

static bool conclude(batch *b, bool ok, hd_config *config)
{
    size_t culprit = 0;
    ok = ok &&
         (hd_rules_apply(b->config, b->changed, &culprit, b->error) || blame_option(b, culprit));
    if (ok)
        hd_config_overwrite(config, b->config);
    hd_config_free(b->config);
    hd_arena_free(&b->paths);
    return ok;
}

bool hd_gpgpusim_read(hd_config *config, const char *path, hd_error *error)
{
    batch b = {.config = hd_config_copy(config, error), .error = error};
    return b.config && conclude(&b, read_file(&b, path) && add_defaults(&b), config);
}

bool hd_gpgpusim_set(hd_config *config, const char *name, const char *value, hd_error *error)
{
    batch b = {.config = hd_config_copy(config, error), .error = error};
    value += strspn(value, " \t");
    return b.config && conclude(&b, take_option(&b, name, value, (place){0}), config);
}
