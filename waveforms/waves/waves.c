/* Partitions run ahead of each other within a window, so each watcher gathers its own changes, and
 * between windows they are merged by time. A follower's steps lie within a window, so what is
 * ahead of them waits for a later one. */
#include "waveforms/waves/waves.h"

#include "waveforms/waves/format.h"
#include "waveforms/waves/layout.h"
#include "waveforms/waves/path.h"
#include "waveforms/waves/watcher.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMAT_VERSION "waves 1"

struct hd_waves {
    const char *path;
    const hd_wave_format *format;
    void *file;
    bool is_file;
    hd_signals signals;
    HD_LIST(hd_watcher *) watchers;
    hd_time from, to;       /* as planned */
    hd_time now;            /* all before this has been written */
    hd_time first, stamped; /* the first and the latest time in the file, or HD_NEVER */
    hd_time focus_from, focus_to;
    bool wanted, showing; /* the second while signals have values */
};

static const hd_wave_format *format_of(const char *path, hd_error *error)
{
    if (!hd_waves_check_path(path, error))
        return NULL;
#ifdef HD_HAS_FST
    if (hd_waves_path_is_fst(path))
        return &hd_fst_format;
#endif
    return &hd_vcd_format;
}

static bool check_write(const hd_waves *waves, int cause, hd_error *error)
{
    return !cause ||
           hd_fail(error, HD_ERROR_IO,
                   "cannot write %s: %s; if the disk is full, record fewer signals or cycles",
                   waves->path, strerror(cause));
}

/* ---- Opening */

static void add_watcher(hd_waves *waves, hd_watcher *watcher)
{
    if (watcher && !hd_list_push(&waves->watchers, watcher)) {
        hd_watcher_release(watcher);
        waves->signals.out_of_memory = true;
    }
}

static bool select_signals(hd_waves *waves, const hd_waves_plan *plan, hd_error *error)
{
    hd_signals *signals = &waves->signals;
    hd_signals_parse_globs(signals, plan->signals, &signals->selection);
    hd_signals_parse_globs(signals, plan->featured, &signals->featured);
    for (int counts = 0; counts < 2; counts++)
        for (size_t i = 0; i < plan->clock_count; i++)
            add_watcher(waves, hd_watch_clock(signals, &plan->clocks[i], counts));
    for (size_t i = 0; i < plan->component_count; i++)
        add_watcher(waves, hd_watch_component(signals, &plan->components[i]));
    waves->path = hd_arena_text(&signals->arena, plan->sink.path, strlen(plan->sink.path));
    signals->out_of_memory |= !waves->path;
    return hd_signals_check(signals, error);
}

/* Goes from the scope of one signal to that of another, and gives the second's own name. */
static const char *change_scope(const hd_waves *waves, const char *from, const char *to)
{
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        shared = from[i] == '.' ? i + 1 : shared;
    for (from += shared; (from = strchr(from, '.')); from++)
        waves->format->leave_scope(waves->file);
    to += shared;
    for (const char *dot; (dot = strchr(to, '.')); to = dot + 1) {
        char name[HD_MAX_SIGNAL_PATH];
        snprintf(name, sizeof name, "%.*s", (int)(dot - to), to);
        waves->format->enter_scope(waves->file, name);
    }
    return to;
}

static bool open_file(hd_waves *waves, const hd_waves_plan *plan, hd_error *error)
{
    char name[HD_MAX_SIGNAL_PATH];
    snprintf(name, sizeof name, "Heddle %s, " FORMAT_VERSION, plan->version);
    waves->is_file = !plan->sink.format;
    waves->file = waves->is_file ? waves->format->open(waves->path, name) : plan->sink.file;
    if (!waves->file)
        return hd_fail(error, HD_ERROR_IO, "cannot write %s: %s", waves->path, strerror(errno));
    const char *previous = "";
    for (uint32_t i = 0; i < waves->signals.list.count; i++) {
        const hd_signal *signal = &waves->signals.list.items[i];
        snprintf(name, sizeof name, signal->bits > 1 ? "%s [%u:0]" : "%s",
                 change_scope(waves, previous, signal->path), signal->bits - 1);
        waves->format->declare(waves->file, i, name, signal->bits);
        previous = signal->path;
    }
    change_scope(waves, previous, "");
    waves->format->end_declarations(waves->file);
    if (hd_waves_flush(waves, error))
        return true;
    waves->format->close(waves->file);
    return false;
}

static void free_waves(hd_waves *waves)
{
    for (size_t i = 0; i < waves->watchers.count; i++)
        hd_watcher_release(waves->watchers.items[i]);
    free(waves->watchers.items);
    hd_signals_free(&waves->signals);
    free(waves);
}

bool hd_waves_check_globs(const hd_waves_plan *plan, hd_error *error)
{
    hd_waves *waves = calloc(1, sizeof *waves);
    if (!waves)
        return hd_fail_no_memory(error);
    bool ok = select_signals(waves, plan, error);
    free_waves(waves);
    return ok;
}

hd_waves *hd_waves_open(const hd_waves_plan *plan, hd_error *error)
{
    hd_waves *waves = calloc(1, sizeof *waves);
    if (!waves) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    *waves = (hd_waves){.format = plan->sink.format ? plan->sink.format
                                                    : format_of(plan->sink.path, error),
                        .from = plan->from,
                        .to = plan->to,
                        .first = HD_NEVER,
                        .stamped = HD_NEVER};
    if (waves->format && select_signals(waves, plan, error) && open_file(waves, plan, error))
        return waves;
    free_waves(waves);
    return NULL;
}

/* ---- Writing */

static void stamp(hd_waves *waves, hd_time time)
{
    if (time != waves->stamped)
        waves->format->time(waves->file, time);
    waves->stamped = time;
    waves->first = hd_min(waves->first, time);
}

static const char *text_of(const hd_signal *signal, uint64_t value)
{
    if (value >= HD_UNRECORDED)
        return value == HD_NO_VALUE ? "-" : "x";
    return signal->states ? signal->states[value] : (const char *)(uintptr_t)value;
}

/* Eight bits at a time: the product has each of them at the top of a byte, highest first. */
static const char *spell_bits(uint64_t value, unsigned bits, char digits[64])
{
    if (value >= HD_UNRECORDED)
        return memset(digits, value == HD_NO_VALUE ? 'z' : 'x', 64);
    for (unsigned done = 0; done < bits; done += 8) {
        uint64_t spread = (value >> done & 0xFF) * UINT64_C(0x8040201008040201) >> 7;
        uint64_t eight = (spread & UINT64_C(0x0101010101010101)) | UINT64_C(0x3030303030303030);
        memcpy(digits + 56 - done, &eight, sizeof eight);
    }
    return digits + 64 - bits;
}

static void show(hd_waves *waves, uint32_t number, uint64_t value)
{
    hd_signal *signal = &waves->signals.list.items[number];
    signal->shown = value;
    if (signal->bits) {
        char digits[64];
        waves->format->number(waves->file, number, spell_bits(value, signal->bits, digits),
                              signal->bits);
    } else {
        const char *text = text_of(signal, value);
        waves->format->text(waves->file, number, text, strlen(text));
    }
}

/* Writes the changes of one instant, and gives the next at which there are any. */
static hd_time write_instant(hd_waves *waves, hd_time time)
{
    hd_time next = HD_NEVER;
    for (size_t i = 0; i < waves->watchers.count; i++) {
        hd_watcher *w = waves->watchers.items[i];
        for (; w->written < w->changes.count; w->written++) {
            const hd_change *change = &w->changes.items[w->written];
            if (change->time != time) {
                next = hd_min(next, change->time);
                break;
            }
            stamp(waves, time);
            show(waves, (uint32_t)change->signal, change->value);
        }
    }
    return next;
}

static bool write_stretch(hd_waves *waves, hd_time from, hd_time to, hd_error *error)
{
    bool out_of_memory = false;
    for (size_t i = 0; i < waves->watchers.count; i++)
        hd_watcher_catch_up(waves->watchers.items[i], to);
    for (hd_time time = from; time < to;)
        time = write_instant(waves, time);
    for (size_t i = 0; i < waves->watchers.count; i++) {
        hd_watcher *w = waves->watchers.items[i];
        w->changes.count -= w->written;
        if (w->changes.count && w->written)
            memmove(w->changes.items, w->changes.items + w->written,
                    w->changes.count * sizeof *w->changes.items);
        w->written = 0;
        out_of_memory |= w->out_of_memory;
    }
    waves->showing = true;
    return out_of_memory ? hd_fail_no_memory(error)
                         : check_write(waves, waves->format->check(waves->file, false), error);
}

static void blank(hd_waves *waves, hd_time time)
{
    stamp(waves, time);
    for (uint32_t i = 0; i < waves->signals.list.count; i++)
        if (waves->signals.list.items[i].shown != HD_UNRECORDED)
            show(waves, i, HD_UNRECORDED);
    waves->showing = false;
}

bool hd_waves_advance(hd_waves *waves, hd_time now, bool wanted, hd_error *error)
{
    hd_time from = hd_max(waves->now, waves->from), to = wanted ? waves->to : waves->now;
    for (size_t i = 0; wanted != waves->wanted && i < waves->watchers.count; i++)
        hd_watcher_record(waves->watchers.items[i], from, to);
    waves->wanted = wanted;
    waves->now = now;
    if (from < hd_min(now, to) && !write_stretch(waves, from, hd_min(now, to), error))
        return false;
    if (waves->showing && now > to)
        blank(waves, to);
    return true;
}

bool hd_waves_flush(hd_waves *waves, hd_error *error)
{
    return check_write(waves, waves->format->check(waves->file, true), error);
}

/* ---- Closing */

bool hd_waves_recorded_any(const hd_waves *waves)
{
    return waves->first != HD_NEVER;
}

void hd_waves_focus(hd_waves *waves, hd_time from, hd_time to)
{
    from = hd_max(from, waves->first);
    to = hd_min(to, waves->to);
    if (from < to && !waves->focus_to) {
        waves->focus_from = from;
        waves->focus_to = to;
    }
}

bool hd_waves_close(hd_waves *waves, hd_error *error)
{
    if (!hd_waves_recorded_any(waves)) {
        /* An FST file without a value does not open. */
        stamp(waves, 0);
        for (uint32_t i = 0; i < waves->signals.list.count; i++)
            show(waves, i, HD_UNRECORDED);
    } else if (waves->showing) {
        stamp(waves, waves->now);
    }
    hd_waves_focus(waves, 0, waves->stamped);
    bool ok = check_write(waves, waves->format->close(waves->file), error) &&
              (!waves->is_file || hd_layout_write(waves->path, &waves->signals, waves->focus_from,
                                                  waves->focus_to, error));
    free_waves(waves);
    return ok;
}
