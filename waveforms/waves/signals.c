#include "waveforms/waves/signals.h"

#include <assert.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BEFORE "*."
#define AFTER ".*"

void *hd_signals_alloc(hd_signals *signals, size_t count, size_t size)
{
    void *memory = hd_arena_alloc(&signals->arena, count, size);
    signals->out_of_memory |= !memory;
    return memory;
}

static const char *keep(hd_signals *signals, const char *text, size_t length)
{
    const char *copy = hd_arena_text(&signals->arena, text, length);
    signals->out_of_memory |= !copy;
    return copy;
}

void hd_signals_parse_globs(hd_signals *signals, const char *text, hd_globs *globs)
{
    while (*(text += strspn(text, ", \t"))) {
        size_t length = strcspn(text, ", \t"), size = length + sizeof BEFORE AFTER;
        char *pattern = hd_signals_alloc(signals, size, 1);
        if (!pattern)
            return;
        snprintf(pattern, size, BEFORE "%.*s" AFTER, (int)length, text);
        const char *start = keep(signals, pattern + 1, strcspn(pattern + 1, "*?[\\"));
        signals->out_of_memory |= !start || !hd_list_push(globs, (hd_glob){pattern, start, false});
        text += length;
    }
}

/* A GPU has tens of thousands of signals, and a search for a glob's plain start rules most out. */
static bool matches(const hd_glob *glob, const char *dotted)
{
    return strstr(dotted, glob->start) && fnmatch(glob->pattern, dotted, 0) == 0;
}

bool hd_globs_match(hd_globs *globs, const char *path)
{
    char dotted[HD_MAX_SIGNAL_PATH + 2];
    dotted[0] = '.';
    memcpy(stpcpy(dotted + 1, path), ".", 2);
    bool any = false;
    for (size_t i = 0; i < globs->count; i++)
        if (matches(&globs->items[i], dotted))
            any = globs->items[i].used = true;
    return any;
}

static const char **split_states(hd_signals *signals, const char *unit)
{
    size_t count = 1;
    for (const char *c = unit; *c; c++)
        count += *c == '|';
    const char **states = hd_signals_alloc(signals, count, sizeof *states);
    for (size_t i = 0; states && i < count; i++) {
        size_t length = strcspn(unit, "|");
        states[i] = keep(signals, unit, length);
        unit += length + 1;
    }
    return states;
}

int32_t hd_signals_offer(hd_signals *signals, const char *scope, const hd_probe *probe)
{
    char path[HD_MAX_SIGNAL_PATH];
    assert(sizeof HD_TOP_SCOPE + strlen(scope) + 1 + strlen(probe->name) < sizeof path);
    char *end = stpcpy(stpcpy(stpcpy(stpcpy(path, HD_TOP_SCOPE "."), scope), "."), probe->name);
    if (!hd_globs_match(&signals->selection, path))
        return HD_UNSELECTED;
    hd_signal signal = {
        .path = keep(signals, path, (size_t)(end - path)),
        .probe = probe,
        .states = strchr(probe->unit, '|') ? split_states(signals, probe->unit) : NULL,
        .bits = probe->bits,
        .shown = HD_UNRECORDED,
    };
    signals->out_of_memory |= !hd_list_push(&signals->list, signal);
    return (int32_t)signals->list.count - 1;
}

bool hd_signals_check(const hd_signals *signals, hd_error *error)
{
    if (signals->out_of_memory)
        return hd_fail_no_memory(error);
    for (size_t i = 0; i < signals->selection.count; i++) {
        const char *glob = signals->selection.items[i].pattern + strlen(BEFORE);
        if (!signals->selection.items[i].used)
            return hd_fail(error, HD_ERROR_NOT_FOUND,
                           "no signal of this GPU matches \"%.*s\". Names are such as "
                           "gpu.cluster0.sm0.warp3.state, and a glob may match any part, as do "
                           "sm0 and warp*.state; `heddle params --probes` lists them",
                           (int)(strlen(glob) - strlen(AFTER)), glob);
    }
    return signals->list.count ||
           hd_fail(error, HD_ERROR_INPUT, "no signal is selected; give a glob such as sm0");
}

void hd_signals_free(hd_signals *signals)
{
    free(signals->list.items);
    free(signals->selection.items);
    free(signals->featured.items);
    hd_arena_free(&signals->arena);
}
