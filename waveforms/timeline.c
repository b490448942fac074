/* The file is the format's bare array, since viewers accept that without its closing bracket. */
#include "waveforms/timeline.h"

#include "waveforms/json_text.h"

#include <errno.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FORMAT_VERSION = 1 };

struct hd_timeline {
    FILE *file;
    int failure; /* the first errno */
    char path[];
};

static void note(hd_timeline *timeline, bool ok)
{
    if (!ok && !timeline->failure)
        timeline->failure = errno ? errno : EIO;
}

/* ---- Values */

/* Takes over `value`, which is NULL if memory ran out. */
static void put_json(hd_timeline *timeline, json_t *value)
{
    size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(6);
    note(timeline, value && json_dumpf(value, timeline->file, flags) == 0);
    json_decref(value);
}

/* Nearly every value is a count or a plain word, and is written in a fraction of Jansson's time. */
static bool is_plain(const char *text)
{
    while (*text >= ' ' && *text <= '~' && *text != '"' && *text != '\\')
        text++;
    return !*text;
}

static void put(hd_timeline *timeline, char before, hd_detail detail)
{
    FILE *file = timeline->file;
    if (detail.text && is_plain(detail.text)) {
        fprintf(file, "%c\"%s\":\"%s\"", before, detail.name, detail.text);
    } else if (!detail.text && detail.number < 0x1p63 &&
               detail.number == (double)(int64_t)detail.number) {
        fprintf(file, "%c\"%s\":%" PRId64, before, detail.name, (int64_t)detail.number);
    } else {
        fprintf(file, "%c\"%s\":", before, detail.name);
        put_json(timeline, detail.text ? hd_json_text(detail.text) : json_real(detail.number));
    }
}

/* Viewers count whole nanoseconds. Were they to round a start and a length each on its own, a slice
 * could overlap the next, and be dropped. */
static uint64_t nanoseconds(hd_time time)
{
    return (time + 500) / 1000;
}

static void put_microseconds(hd_timeline *timeline, const char *key, uint64_t ns)
{
    fprintf(timeline->file, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

/* ---- Events */

static void begin_event(hd_timeline *timeline, char phase, hd_track track, const char *name)
{
    fprintf(timeline->file, ",\n{\"ph\":\"%c\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32, phase,
            track.group, track.row);
    put(timeline, ',', (hd_detail){"name", .text = name});
}

static void end_event(hd_timeline *timeline, const hd_detail *details)
{
    fputs(",\"args\":", timeline->file);
    for (const hd_detail *detail = details; detail->name; detail++)
        put(timeline, detail == details ? '{' : ',', *detail);
    fputs(details->name ? "}}" : "{}}", timeline->file);
    note(timeline, !ferror(timeline->file));
}

void hd_timeline_name_group(hd_timeline *timeline, uint32_t group, const char *name)
{
    begin_event(timeline, 'M', (hd_track){.group = group}, "process_name");
    end_event(timeline, (hd_detail[]){{"name", .text = name}, {0}});
}

void hd_timeline_name_track(hd_timeline *timeline, hd_track track, const char *name)
{
    begin_event(timeline, 'M', track, "thread_name");
    end_event(timeline, (hd_detail[]){{"name", .text = name}, {0}});
}

static void begin_slice(hd_timeline *timeline, char phase, const hd_slice *slice)
{
    begin_event(timeline, phase, slice->track, slice->name);
    put(timeline, ',', (hd_detail){"cat", .text = slice->category});
    put_microseconds(timeline, "ts", nanoseconds(slice->begin));
}

void hd_timeline_slice(hd_timeline *timeline, const hd_slice *slice)
{
    begin_slice(timeline, 'X', slice);
    put_microseconds(timeline, "dur", nanoseconds(slice->end) - nanoseconds(slice->begin));
    end_event(timeline, slice->details);
}

void hd_timeline_instant(hd_timeline *timeline, const hd_slice *slice)
{
    begin_slice(timeline, 'i', slice);
    end_event(timeline, slice->details);
}

void hd_timeline_counter(hd_timeline *timeline, uint32_t group, const char *name, hd_time time,
                         hd_detail value)
{
    begin_event(timeline, 'C', (hd_track){.group = group}, name);
    put_microseconds(timeline, "ts", nanoseconds(time));
    end_event(timeline, (hd_detail[]){value, {0}});
}

/* ---- The file */

static bool fail(const char *path, int cause, hd_error *error)
{
    return hd_fail(error, HD_ERROR_IO, "cannot write the timeline %s: %s", path, strerror(cause));
}

hd_timeline *hd_timeline_open(const char *path, const hd_detail *about, hd_error *error)
{
    size_t path_bytes = strlen(path) + 1;
    hd_timeline *timeline = calloc(1, sizeof *timeline + path_bytes);
    if (!timeline || !(timeline->file = fopen(path, "we"))) {
        fail(path, errno, error);
        free(timeline);
        return NULL;
    }
    memcpy(timeline->path, path, path_bytes);
    fprintf(timeline->file,
            "[{\"ph\":\"M\",\"pid\":1,\"tid\":0,\"name\":\"heddle\",\"format_version\":%d",
            FORMAT_VERSION);
    end_event(timeline, about);
    if (hd_timeline_flush(timeline, error))
        return timeline;
    hd_timeline_close(timeline, error);
    return NULL;
}

bool hd_timeline_check(const hd_timeline *timeline, hd_error *error)
{
    return !timeline->failure || fail(timeline->path, timeline->failure, error);
}

bool hd_timeline_flush(hd_timeline *timeline, hd_error *error)
{
    note(timeline, fflush(timeline->file) == 0);
    return hd_timeline_check(timeline, error);
}

bool hd_timeline_close(hd_timeline *timeline, hd_error *error)
{
    fputs("\n]\n", timeline->file);
    note(timeline, fclose(timeline->file) == 0);
    bool ok = hd_timeline_check(timeline, error);
    free(timeline);
    return ok;
}
