/* The partitions that have an alarm set. While most of a machine sleeps, finding the next window
 * and those that run in it then costs nothing for the sleepers. Only mail wakes one, so a little
 * mail keeps the list up to date; after much of it, or a shared window, the list is drawn up anew.
 */
#include "ports/engine_state.h"

enum { LITTLE_MAIL = 64 };

static size_t index_of(const hd_engine *engine, const hd_partition *partition)
{
    return (size_t)(partition - engine->partitions.items);
}

void hd_shortlist_open(hd_engine *engine)
{
    size_t count = engine->partitions.count;
    engine->shortlist.members = hd_engine_alloc(engine, count, sizeof(hd_partition *));
    engine->shortlist.listed = hd_engine_alloc(engine, count, sizeof(bool));
}

static void draw_up(hd_engine *engine)
{
    hd_shortlist *list = &engine->shortlist;
    list->count = 0;
    for (size_t i = 0; i < engine->partitions.count; i++) {
        const hd_partition *partition = &engine->partitions.items[i];
        bool runs_ahead = i && !partition->follows;
        list->listed[i] = !runs_ahead || *partition->alarm != HD_NEVER;
        if (runs_ahead && list->listed[i])
            list->members[list->count++] = partition;
    }
    list->is_complete = true;
}

void hd_shortlist_note_mail(hd_engine *engine, hd_letters letters)
{
    hd_shortlist *list = &engine->shortlist;
    if (letters.end - letters.first > LITTLE_MAIL)
        list->is_complete = false;
    for (const hd_mail *mail = letters.first; list->is_complete && mail != letters.end; mail++) {
        if (!list->listed[mail->partition])
            list->members[list->count++] = &engine->partitions.items[mail->partition];
        list->listed[mail->partition] = true;
    }
}

size_t hd_shortlist_due(hd_engine *engine, hd_time end)
{
    hd_shortlist *list = &engine->shortlist;
    if (!list->is_complete)
        draw_up(engine);
    size_t kept = 0, due = 0;
    for (size_t i = 0; i < list->count; i++) {
        const hd_partition *partition = list->members[i];
        if (*partition->alarm == HD_NEVER) {
            list->listed[index_of(engine, partition)] = false;
            continue;
        }
        list->members[kept++] = partition;
        if (*partition->alarm < end) {
            engine->roster.due[due++] = partition;
            engine->stirred_in[index_of(engine, partition)] = engine->settlings + 1;
        }
    }
    list->count = kept;
    return due;
}

hd_time hd_shortlist_next(const hd_engine *engine)
{
    const hd_shortlist *list = &engine->shortlist;
    hd_time next = HD_NEVER;
    if (list->is_complete)
        for (size_t i = 0; i < list->count; i++)
            next = hd_min(next, *list->members[i]->alarm);
    else
        for (size_t i = 0; i < engine->roster.places; i++)
            next = hd_min(next, engine->roster.alarms[i]);
    return next;
}
