/* Sharing a window among threads.
 *
 * The partitions are dealt into teams, one for each thread. A thread starts with its own, which its
 * cache holds best, and then helps with what is left of the others. At the end it sorts its mail by
 * team, and whoever opens a team in the next window delivers that team's. So threads meet once in a
 * window, and delivery is shared too.
 *
 * Who runs a partition, and in which order its mail comes, changes nothing: an input sorts its
 * messages by arrival and sender, and credits have no order. */
#include "ports/engine_state.h"
#include "ports/headcount.h"
#include "ports/workers.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { APART = 2 * HD_HOST_LINE }; /* hosts fetch lines in pairs */

/* Positions in a team's list of partitions that are due. Its own thread takes from the front. */
typedef struct {
    uint16_t front, back;
    uint32_t due; /* the length of the whole list */
} stretch;

typedef struct {
    alignas(APART) _Atomic uint64_t opened; /* the last window in which it was */
    _Atomic stretch left;
    hd_roster roster;
} team;

/* A thread's mail of one window. Each team has a bin of messages and then one of credits. After
 * them come those for the outside components and the followers, as if they were one more team. */
typedef struct {
    alignas(APART) hd_effort effort;
    hd_mail *mail;
    uint32_t starts[2 * (HD_MAX_THREADS + 1) + 1];
} mailbag;

typedef struct {
    hd_desk *desk;
    mailbag bags[2]; /* it fills one while others read the last */
} thread_state;

struct hd_parallel {
    /* What threads read of the window at hand. */
    uint64_t number;
    hd_time end;
    uint64_t senders; /* a bit for each thread whose last bag is still to be delivered */
    unsigned threads, team_count;
    bool teams_are_tied;
    uint8_t *team_of; /* by partition */

    alignas(APART) hd_workers *workers; /* NULL until they are needed */
    hd_headcount headcount;
    uint64_t nanoseconds;
    team teams[HD_MAX_THREADS];
    thread_state states[HD_MAX_THREADS];
};

/* ---- Mail */

static void count_letters(const hd_parallel *p, hd_letters letters, uint32_t *sizes)
{
    for (const hd_mail *mail = letters.first; mail != letters.end; mail++)
        sizes[2 * (size_t)p->team_of[mail->partition]]++;
}

/* Backwards, from the end of each bin to its start, which keeps each sender's order. */
static void bag_letters(const hd_parallel *p, hd_letters *letters, uint32_t *ends, hd_mail *bag)
{
    for (const hd_mail *mail = letters->end; mail != letters->first; mail--)
        bag[--ends[2 * (size_t)p->team_of[mail[-1].partition]]] = mail[-1];
    letters->end = letters->first;
}

static void fill_bag(const hd_parallel *p, hd_desk *desk, mailbag *bag)
{
    size_t bins = 2 * ((size_t)p->team_count + 1);
    uint32_t places[HD_COUNT(bag->starts)];
    memset(places, 0, (bins + 1) * sizeof *places);
    count_letters(p, desk->messages, places);
    count_letters(p, desk->credits, places + 1);
    for (size_t bin = 0; bin < bins; bin++)
        places[bin + 1] += places[bin];
    bag_letters(p, &desk->messages, places, bag->mail);
    bag_letters(p, &desk->credits, places + 1, bag->mail);
    memcpy(bag->starts, places, (bins + 1) * sizeof *places);
}

static void deliver_to(const hd_parallel *p, size_t team_index)
{
    HD_EACH_BIT(sender, p->senders) {
        const mailbag *bag = &p->states[sender].bags[(p->number - 1) % 2];
        const uint32_t *starts = &bag->starts[2 * team_index];
        hd_deliver_messages((hd_letters){bag->mail + starts[0], bag->mail + starts[1]});
        hd_deliver_credits((hd_letters){bag->mail + starts[1], bag->mail + starts[2]});
    }
}

void hd_parallel_deliver(hd_engine *engine)
{
    for (size_t i = 0; i < engine->parallel->team_count; i++)
        deliver_to(engine->parallel, i);
    engine->parallel->senders = 0;
    engine->undelivered = 0;
}

/* ---- One thread's part in a window */

/* Returns whether this thread is the first there. */
static bool open_team(hd_parallel *p, size_t index)
{
    team *t = &p->teams[index];
    if (atomic_load(&t->opened) == p->number || atomic_exchange(&t->opened, p->number) == p->number)
        return false;
    deliver_to(p, index);
    uint16_t due = (uint16_t)hd_list_due(&t->roster, p->end);
    atomic_store_explicit(&t->left, ((stretch){0, due, due}), memory_order_release);
    return true;
}

/* Takes ever shorter stretches, so that the threads end together. */
static bool claim(team *t, bool from_front, stretch *taken)
{
    stretch left = atomic_load(&t->left), rest;
    do {
        if (left.front >= left.back)
            return false;
        uint16_t count = (uint16_t)hd_div_ceil(left.back - left.front, 3);
        *taken = rest = left;
        if (from_front)
            taken->back = rest.front = left.front + count;
        else
            taken->front = rest.back = left.back - count;
    } while (!atomic_compare_exchange_weak(&t->left, &left, rest));
    return true;
}

static void work_on(hd_parallel *p, size_t index, hd_desk *desk, hd_effort *effort)
{
    team *t = &p->teams[index];
    bool opened = open_team(p, index);
    for (stretch s; (opened || !p->teams_are_tied) && claim(t, opened, &s);)
        hd_run_partitions(t->roster.due + s.front, s.back - s.front, s.due, p->end, desk, effort);
}

static void take_part(void *context, unsigned thread)
{
    hd_parallel *p = context;
    thread_state *self = &p->states[thread];
    hd_effort effort = {0};
    for (size_t own = thread; own < p->team_count; own += p->threads)
        work_on(p, own, self->desk, &effort);
    for (size_t i = 1; i < p->team_count; i++)
        work_on(p, (thread + i) % p->team_count, self->desk, &effort);
    hd_count_mail(self->desk, &effort);
    mailbag *bag = &self->bags[p->number % 2];
    bag->effort = effort;
    fill_bag(p, self->desk, bag);
}

/* ---- Starting the workers */

static bool equip(hd_engine *engine, thread_state *state, hd_desk *desk)
{
    state->desk = desk;
    for (size_t i = 0; i < HD_COUNT(state->bags); i++)
        state->bags[i] = (mailbag){
            .mail = hd_engine_alloc_lines(engine, engine->remote_credits, sizeof(hd_mail))};
    return desk && state->bags[0].mail && state->bags[1].mail;
}

static bool form_teams(hd_engine *engine, hd_parallel *p)
{
    p->team_of = hd_engine_alloc_lines(engine, engine->partitions.count, 1);
    if (!p->team_of || !hd_engine_draw_roster(engine, p->team_count))
        return false;
    for (size_t i = 0; i < engine->partitions.count; i++)
        p->team_of[i] = (uint8_t)(i && !engine->partitions.items[i].follows ? i % p->team_count
                                                                            : p->team_count);
    const hd_roster *all = &engine->roster;
    for (size_t i = 0, places = all->places / p->team_count; i < p->team_count; i++) {
        size_t at = i * places;
        p->teams[i] =
            (team){.roster = {all->members + at, all->alarms + at, all->due + at, places}};
        if (!equip(engine, &p->states[i], i ? hd_engine_open_desk(engine) : engine->desk))
            return false;
    }
    return true;
}

/* If the host has no room for them, the run goes on without. */
static bool start_workers(hd_engine *engine, hd_parallel *p)
{
    if (form_teams(engine, p))
        p->workers = hd_workers_new(p->team_count, take_part, p);
    if (!p->workers)
        p->headcount = hd_headcount_make(1, false, 0);
    return p->workers;
}

/* ---- The caller's side */

void hd_parallel_note(hd_parallel *parallel, const hd_effort *effort, bool cut_short)
{
    hd_headcount_note_work(&parallel->headcount, effort->work - effort->busiest, effort->messages,
                           cut_short);
}

static void add_effort(hd_effort *sum, const hd_effort *part)
{
    sum->ticks += part->ticks;
    sum->work += part->work;
    sum->busiest = hd_max(sum->busiest, part->busiest);
    sum->messages += part->messages;
    sum->credits += part->credits;
}

static void keep_time(hd_parallel *p, uint64_t start)
{
    uint64_t now = hd_host_time();
    p->nanoseconds += now - start;
    if (hd_headcount_note_time(&p->headcount, p->threads, now - start)) {
        hd_workers_revive(p->workers);
        hd_headcount_review(&p->headcount, hd_workers_cpu_time(p->workers), now);
    }
}

bool hd_parallel_window(hd_engine *engine, hd_time end, size_t due, hd_effort *effort)
{
    hd_parallel *p = engine->parallel;
    if (!hd_headcount_is_worth_it(&p->headcount, due))
        return false;
    uint64_t start = hd_host_time();
    unsigned threads = hd_headcount_choose(&p->headcount, start);
    if (threads == 1 || (!p->workers && !start_workers(engine, p)))
        return false;
    p->threads = threads;
    p->end = end;
    p->senders = hd_workers_run(p->workers, threads);
    HD_EACH_BIT(sender, p->senders)
        add_effort(effort, &p->states[sender].bags[p->number % 2].effort);
    engine->undelivered = effort->messages || effort->credits ? end : 0;
    p->number++;
    deliver_to(p, p->team_count); /* at once, since their alarms bound the next window */
    keep_time(p, start);
    return true;
}

/* ---- The engine's interface */

bool hd_engine_set_threads(hd_engine *engine, hd_threading threading)
{
    assert(!engine->ticks);
    size_t movable = engine->partitions.count - 1 - engine->followers.count;
    size_t count = threading.count ? threading.count : hd_min(hd_host_cores(), HD_USUAL_THREADS);
    count = hd_min(hd_min(count, movable), HD_MAX_THREADS);
    hd_parallel_free(engine->parallel);
    engine->parallel = NULL;
    if (count <= 1 || engine->lockstep)
        return true;
    assert(movable <= UINT16_MAX);
    hd_parallel *p = engine->parallel = aligned_alloc(alignof(hd_parallel), sizeof *p);
    if (!p)
        return false;
    memset(p, 0, offsetof(hd_parallel, teams));
    p->number = 1;
    p->team_count = (unsigned)count;
    p->headcount = hd_headcount_make(p->team_count, !threading.count, threading.gain);
    return true;
}

unsigned hd_engine_threads(const hd_engine *engine)
{
    return engine->parallel ? engine->parallel->team_count : 1;
}

unsigned hd_engine_tie_team(hd_engine *engine, const hd_component *component)
{
    if (engine->parallel)
        engine->parallel->teams_are_tied = true;
    return component->partition % hd_engine_threads(engine);
}

double hd_engine_parallel_seconds(const hd_engine *engine)
{
    return engine->parallel ? 1e-9 * (double)engine->parallel->nanoseconds : 0;
}

void hd_parallel_free(hd_parallel *parallel)
{
    if (parallel)
        hd_workers_free(parallel->workers);
    free(parallel);
}
