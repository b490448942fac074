#include "waveforms/stats.h"

#include "base/bits.h"
#include "base/list.h"
#include "waveforms/stats_messages.h"
#include "waveforms/writer_process.h"

#include <stdlib.h>
#include <string.h>

/* Waking the writer costs more than a sample does, so messages wait for one of these limits. */
enum { BATCH_BYTES = 64 * 1024, BATCH_MILLISECONDS = 20 };

struct hd_stats {
    hd_writer_process writer;
    const hd_counter_group *groups;
    size_t group_count;
    size_t counter_count; /* in all groups */
    size_t cell_count;    /* each counter of each instance */
    uint64_t *previous;   /* each cell at the last sample */
    uint64_t sampled_in;  /* the highest `changed_in` then */

    HD_LIST(char) outbox;
    size_t message_at; /* where the header of the unfinished message is */
    uint64_t sent_at;

    hd_error failure; /* HD_OK until something fails; nothing is sent after that */
    char path[];
};

static bool failed(const hd_stats *stats)
{
    return stats->failure.status != HD_OK;
}

static bool outcome(const hd_stats *stats, hd_error *error)
{
    return !failed(stats) ||
           hd_fail(error, stats->failure.status, "%s: cannot write statistics: %s", stats->path,
                   stats->failure.message);
}

/* ---- Messages */

/* Room at the end of the outbox, or NULL. */
static char *reserve(hd_stats *stats, size_t size)
{
    if (failed(stats))
        return NULL;
    if (hd_list_reserve(&stats->outbox.items, &stats->outbox.capacity, stats->outbox.count + size,
                        1))
        return stats->outbox.items + stats->outbox.count;
    (void)hd_fail_no_memory(&stats->failure);
    return NULL;
}

static void put(hd_stats *stats, const void *bytes, size_t size)
{
    char *room = reserve(stats, size);
    if (room && size) {
        memcpy(room, bytes, size);
        stats->outbox.count += size;
    }
}

static void put_number(hd_stats *stats, uint64_t number)
{
    put(stats, &number, sizeof number);
}

static void put_text(hd_stats *stats, const char *text)
{
    put(stats, text, strlen(text) + 1);
}

static void begin_message(hd_stats *stats)
{
    stats->message_at = stats->outbox.count;
    put(stats, &(hd_stats_header){0}, sizeof(hd_stats_header));
}

static void end_message(hd_stats *stats, hd_stats_kind kind)
{
    if (failed(stats))
        return;
    size_t size = stats->outbox.count - stats->message_at - sizeof(hd_stats_header);
    hd_stats_header header = {.kind = kind, .size = (uint32_t)size};
    memcpy(stats->outbox.items + stats->message_at, &header, sizeof header);
}

bool hd_stats_flush(hd_stats *stats, hd_error *error)
{
    if (!failed(stats))
        hd_writer_send(&stats->writer, stats->outbox.items, stats->outbox.count, &stats->failure);
    stats->outbox.count = 0;
    stats->sent_at = hd_stats_milliseconds();
    return outcome(stats, error);
}

bool hd_stats_flush_if_due(hd_stats *stats, hd_error *error)
{
    bool due =
        stats->outbox.count >= BATCH_BYTES ||
        (stats->outbox.count && hd_stats_milliseconds() - stats->sent_at >= BATCH_MILLISECONDS);
    return due ? hd_stats_flush(stats, error) : outcome(stats, error);
}

static bool flush_and_wait(hd_stats *stats, hd_error *error)
{
    if (hd_stats_flush(stats, error))
        hd_writer_answer(&stats->writer, &stats->failure);
    return outcome(stats, error);
}

/* ---- Opening and closing */

static void describe_group(hd_stats *stats, const hd_counter_group *group)
{
    put_text(stats, group->name);
    put_number(stats, group->instances);
    put_number(stats, group->counter_count);
    for (size_t i = 0; i < group->counter_count; i++) {
        put_text(stats, group->counters[i].name);
        put_text(stats, group->counters[i].unit);
        put_text(stats, group->counters[i].help);
    }
    stats->counter_count += group->counter_count;
    stats->cell_count += group->counter_count * group->instances;
}

static void describe_run(hd_stats *stats, const hd_stats_run *run)
{
    begin_message(stats);
    put_text(stats, run->version);
    put_text(stats, run->gpu);
    put_text(stats, run->mode);
    put_text(stats, run->config);
    put_number(stats, run->group_count);
    for (size_t i = 0; i < run->group_count; i++)
        describe_group(stats, &run->groups[i]);
    end_message(stats, HD_STATS_BEGIN);
}

static void release(hd_stats *stats)
{
    free(stats->previous);
    free(stats->outbox.items);
    free(stats);
}

hd_stats *hd_stats_open(const char *path, const hd_stats_run *run, hd_error *error)
{
    size_t path_size = strlen(path) + 1;
    hd_stats *stats = calloc(1, sizeof *stats + path_size);
    if (!stats) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    memcpy(stats->path, path, path_size);
    stats->groups = run->groups;
    stats->group_count = run->group_count;
    describe_run(stats, run);
    stats->previous = calloc(stats->cell_count + 1, sizeof *stats->previous);
    if (!stats->previous)
        (void)hd_fail_no_memory(&stats->failure);

    if (!failed(stats) && hd_writer_start(&stats->writer, path, &stats->failure)) {
        if (flush_and_wait(stats, error))
            return stats;
        hd_writer_stop(&stats->writer);
    }
    outcome(stats, error);
    release(stats);
    return NULL;
}

bool hd_stats_close(hd_stats *stats, const char *stop_reason, hd_error *error)
{
    begin_message(stats);
    put_text(stats, stop_reason);
    end_message(stats, HD_STATS_END);
    bool complete = flush_and_wait(stats, error);
    hd_writer_stop(&stats->writer);
    release(stats);
    return complete;
}

/* ---- During the run */

static char *put_change(char *out, size_t cell, bool upper, uint32_t amount)
{
    hd_stats_change change = {.upper = upper, .cell = cell & INT32_MAX, .amount = amount};
    memcpy(out, &change, sizeof change);
    return amount ? out + sizeof change : out;
}

/* Compares one instance, whose first cell is `cell`, with the last sample. */
static void put_changes(hd_stats *stats, size_t cell, const uint64_t *values, size_t count)
{
    uint64_t *previous = stats->previous + cell;
    char *out = reserve(stats, 2 * count * sizeof(hd_stats_change));
    if (!out)
        return;
    for (size_t i = 0; i < count; i++) {
        uint64_t increment = values[i] - previous[i];
        previous[i] = values[i];
        out = put_change(out, cell + i, false, (uint32_t)increment);
        if (increment > UINT32_MAX)
            out = put_change(out, cell + i, true, (uint32_t)(increment >> 32));
    }
    stats->outbox.count = (size_t)(out - stats->outbox.items);
}

/* Gives the highest `changed_in` of the group, or of the last sample. */
static uint64_t put_group(hd_stats *stats, const hd_counter_group *group, size_t cell)
{
    const uint64_t *changed_in = group->changed_in, before = stats->sampled_in;
    const size_t instances = group->instances, width = group->counter_count;
    uint64_t latest = before;
    for (size_t i = 0; i < instances; i++) {
        if (changed_in[i] > before) {
            put_changes(stats, cell + i * width, group->values[i], width);
            latest = hd_max(latest, changed_in[i]);
        }
    }
    return latest;
}

bool hd_stats_sample(hd_stats *stats, uint64_t cycle, hd_error *error)
{
    begin_message(stats);
    put_number(stats, cycle);
    uint64_t latest = stats->sampled_in;
    for (size_t g = 0, cell = 0; g < stats->group_count; g++) {
        const hd_counter_group *group = &stats->groups[g];
        if (group->counter_count)
            latest = hd_max(latest, put_group(stats, group, cell));
        cell += group->instances * group->counter_count;
    }
    stats->sampled_in = latest;
    end_message(stats, HD_STATS_SAMPLE);
    return hd_stats_flush_if_due(stats, error);
}

bool hd_stats_kernel(hd_stats *stats, const hd_kernel_record *record, hd_error *error)
{
    begin_message(stats);
    put_text(stats, record->name);
#define PUT_FIELD(name, ...) put_number(stats, record->name);
    HD_KERNEL_FIELDS(PUT_FIELD)
#undef PUT_FIELD
    put(stats, record->counters, stats->counter_count * sizeof *record->counters);
    end_message(stats, HD_STATS_KERNEL);
    return hd_stats_flush_if_due(stats, error);
}

/* ---- The profile */

bool hd_stats_begin_profile(hd_stats *stats, uint64_t schedulers, hd_error *error)
{
    begin_message(stats);
    put_number(stats, schedulers);
    end_message(stats, HD_STATS_BEGIN_PROFILE);
    return hd_stats_flush(stats, error);
}

bool hd_stats_file(hd_stats *stats, uint64_t number, const hd_profile_file *file, hd_error *error)
{
    begin_message(stats);
    put_number(stats, number);
    put_text(stats, file->name);
    put_text(stats, file->kind);
    put_text(stats, file->text);
    end_message(stats, HD_STATS_FILE);
    return hd_stats_flush(stats, error);
}

bool hd_stats_profile(hd_stats *stats, const hd_profile_record *record, hd_error *error)
{
    begin_message(stats);
    put_text(stats, record->kernel.name);
#define PUT_FIELD(name, ...) put_number(stats, record->kernel.name);
    HD_PROFILE_KERNEL_FIELDS(PUT_FIELD)
#undef PUT_FIELD
    put_number(stats, record->line_count);
    put(stats, record->lines, record->line_count * sizeof *record->lines);
    put_number(stats, record->bin_count);
    put(stats, record->bins, record->bin_count * sizeof *record->bins);
    end_message(stats, HD_STATS_PROFILE);
    return outcome(stats, error);
}
