/* Typed, bounded ports with latency.
 *
 * An output has `depth` credits. Sending takes one, and the message shows at the receiver `latency`
 * cycles later. Taking the message sends the credit back with the same latency, so full rate needs
 * a depth of twice the latency. Latency is in the sender's cycles, and at least 1.
 *
 * An output may feed several inputs, sharing its credits among them, and an input may be fed by
 * several outputs: it sees messages by arrival, then by the order in which senders were connected.
 * All the far ends of one port have the same clock and latency. */
#pragma once

#include "base/bits.h"
#include "ports/clock.h"
#include "ports/probe.h"
#include "ports/slots.h"

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct hd_class hd_class;
typedef struct hd_component hd_component;
typedef struct hd_out hd_out;

typedef struct {
    const char *name;
    size_t size;
    const hd_probe_set *probes; /* or NULL */
} hd_message_type;

/* Declares and defines the type that ports carrying `message` name. */
#define HD_MESSAGE(message) extern const hd_message_type message##_type
#define HD_DEFINE_PROBED_MESSAGE(message, probes) \
    const hd_message_type message##_type = {#message, sizeof(message), probes}
#define HD_DEFINE_MESSAGE(message) HD_DEFINE_PROBED_MESSAGE(message, NULL)

enum { HD_SENDER_BITS = 16, HD_MAX_INPUTS = 6 };

typedef struct {
    uint64_t order; /* the cycle when it shows, above the sender's number */
    void *message;
} hd_entry;

/* A copy of what a port must know of its far ends, so that partitions share no state. */
typedef struct {
    const hd_clock *clock;
    uint32_t latency;
    bool remote;   /* in other partitions */
    bool trails;   /* the receiver does; see hd_class */
    uint8_t slots; /* which of a desk's hold the messages */
} hd_far_end;

/* One of them. Ports that have the same far ends share one table of these. */
typedef struct {
    void *port;
    uint32_t partition;
    uint16_t sender; /* of a receiver: the output's number there, less its `first_sender` */
} hd_far_port;

typedef struct {
    hd_cycle due; /* of the first message, or HD_NEVER */
    hd_entry *entries;
    uint32_t head, tail;
    hd_component *owner;
    hd_out *only;    /* sender, if it is in this partition and has this clock; or NULL */
    uint32_t limit;  /* of `tail`, until the entries are next moved */
    uint32_t sorted; /* entries from here on came from other partitions since its last turn */
    uint32_t taken;  /* in this turn, which foretells the next for the host's cache */
    hd_far_end far;
    hd_far_port *senders;
    uint32_t sender_count, capacity;
    hd_entry *roomy; /* where mail goes on when it has filled the short array that it starts in */
    const hd_message_type *type;
} hd_in;

struct hd_out {
    uint32_t credits;
    /* `returning` has when each credit on its way back shows: from `first` in order, and from
     * `sorted` to `end` as they came. */
    uint32_t end;
    hd_cycle *returning;
    void *sent; /* the latest message, for waveforms */
    hd_component *owner;
    hd_in *only;  /* receiver, likewise */
    bool blocked; /* its owner found it full */
    bool wakes;   /* its owner, for the next credit that is returned */
    uint16_t first_sender;
    uint32_t first;
    hd_far_end far;
    hd_far_port *receivers;
    uint32_t sorted;
    uint32_t receiver_count;
    const hd_message_type *type;
};

/* A message for an input of another partition, or a credit for an output. */
typedef struct {
    hd_entry entry; /* of a credit: the cycle when it shows, and no message */
    void *port;
    uint32_t partition;
} hd_mail;

typedef struct {
    hd_mail *first, *end;
} hd_letters;

/* What a thread lends to the partition that it runs. Mail is held here until the window ends. */
typedef struct {
    hd_letters messages, credits;
    hd_time window_end; /* 0 where partitions run an instant at a time */
    bool lets_trail;    /* in this partition's turn */
    uint64_t trailing_ticks;
    uint64_t usual_work; /* of its latest turns */
    hd_slots slots[];    /* for each type of message */
} hd_desk;

/* The components of one partition that have one clock, or a single one that trails. */
typedef struct {
    hd_cycle wake; /* the soonest of theirs */
    const hd_clock *clock;
    hd_component **components;
    size_t count;
    hd_cycle next_edge;   /* under lockstep the one to tick, and otherwise where the turn ends */
    hd_cycle alone_until; /* that end if no other domain runs meanwhile, or else in the past */
} hd_domain;

/* The scheduler's part of a component's state. */
struct hd_component {
    hd_cycle now, wake;
    hd_cycle (*tick)(void *self, hd_cycle now);
    const hd_clock *clock;
    hd_domain *domain;
    hd_desk *desk;
    uint8_t account, input_count;
    uint16_t inputs[HD_MAX_INPUTS]; /* their offsets */
    hd_time *partition_alarm;
    const hd_class *type;
    uint32_t partition;
    uint32_t instance; /* among those of its class */
    uint64_t *booked;  /* the counters as they were when the account was opened */
    uint64_t *ledger;  /* account 0's share of them */
    size_t ledger_stride;
    void *watcher; /* of whoever has put a function of their own in `tick` */
};

/* Has the component ticked at `cycle` at the latest. */
static inline void hd_wake(hd_component *component, hd_cycle cycle)
{
    component->wake = hd_min(component->wake, cycle);
    component->domain->wake = hd_min(component->domain->wake, cycle);
}

/* ---- Inside the ports */

static inline hd_in *hd_input_of(const hd_component *component, size_t index)
{
    return (hd_in *)((char *)component + component->inputs[index]);
}

/* Entries that an input needs if it is to hold `most` messages. */
size_t hd_in_room(size_t most);
/* Puts a message from the same partition in its place among others. */
void hd_in_insert(hd_in *in, hd_entry entry);
/* Moves the entries to `roomy`, for good. */
void hd_in_outgrow(hd_in *in);
/* Puts those that other partitions have appended in theirs. */
void hd_in_sort(hd_in *in);
/* Likewise for an output with `depth` credits. */
size_t hd_out_room(size_t depth);
/* For an output that has no credit: takes in those that have come back. Returns whether any has. */
bool hd_out_collect(hd_out *out);
/* The same, and if none has, sees to it that the owner is woken. */
bool hd_out_reclaim(hd_out *out);
/* Lets a trailing receiver catch up with `time`, which all its senders have reached. */
void hd_out_hurry(hd_out *out, hd_time time);
/* Has the owner woken, after `time`, for its next credit. */
void hd_out_await(hd_out *out, hd_time time);

static inline hd_cycle hd_due(hd_entry entry)
{
    return entry.order >> HD_SENDER_BITS;
}

static inline void hd_out_return(hd_out *out, hd_cycle due)
{
    out->returning[out->end++] = due;
    if (out->wakes)
        hd_wake(out->owner, due);
}

static inline hd_entry hd_entry_of(hd_cycle due, unsigned sender, void *message)
{
    return (hd_entry){due << HD_SENDER_BITS | (uint16_t)sender, message};
}

static inline void hd_in_append(hd_in *in, hd_entry entry)
{
    if (in->due == HD_NEVER) {
        in->head = 0;
        in->tail = 1;
        in->entries[0] = entry;
        in->due = hd_due(entry);
        hd_wake(in->owner, in->due);
    } else if (HD_LIKELY(in->tail < in->limit && in->entries[in->tail - 1].order <= entry.order)) {
        in->entries[in->tail++] = entry;
    } else {
        hd_in_insert(in, entry);
    }
}

static inline void hd_post_anywhere(hd_out *out, size_t destination, hd_cycle arrival,
                                    void *message)
{
    const hd_component *self = out->owner;
    const hd_far_port to = out->receivers[destination];
    const hd_entry entry = hd_entry_of(hd_clock_cross(self->clock, arrival, out->far.clock),
                                       out->first_sender + to.sender, message);
    if (out->far.remote)
        *self->desk->messages.end++ = (hd_mail){entry, to.port, to.partition};
    else
        hd_in_append(to.port, entry);
}

static inline void hd_credit_anywhere(hd_in *in, uint16_t sender)
{
    const hd_component *self = in->owner;
    const hd_far_port from = in->senders[sender];
    const hd_cycle due = hd_clock_cross(self->clock, self->now, in->far.clock) + in->far.latency;
    if (in->far.remote)
        *self->desk->credits.end++ = (hd_mail){{due, NULL}, from.port, from.partition};
    else
        hd_out_return(from.port, due);
}

static inline void hd_post(hd_out *out, size_t destination, hd_cycle delay, void *message)
{
    assert(out->credits && destination < out->receiver_count);
    const hd_cycle arrival = out->owner->now + delay + out->far.latency;
    out->credits--;
    out->sent = message;
    if (HD_LIKELY(out->only))
        hd_in_append(out->only, hd_entry_of(arrival, out->first_sender, message));
    else
        hd_post_anywhere(out, destination, arrival, message);
}

static inline void *hd_pop(hd_in *in)
{
    const hd_entry entry = in->entries[in->head++];
    in->taken++;
    in->due = in->head == in->tail ? HD_NEVER : hd_due(in->entries[in->head]);
    if (HD_LIKELY(in->only))
        hd_out_return(in->only, in->owner->now + in->far.latency);
    else
        hd_credit_anywhere(in, (uint16_t)entry.order);
    return entry.message;
}

static inline hd_slots *hd_slots_of(const hd_component *owner, const hd_far_end *far)
{
    return &owner->desk->slots[far->slots];
}

/* ---- For components */

/* Whether the output has a credit. If not, the component is ticked when it has. */
static inline bool hd_can_send(hd_out *out)
{
    return out->credits || hd_out_reclaim(out);
}

/* The same with no promise of a tick, for a component that is ahead of its partition's time. */
static inline bool hd_has_credit(hd_out *out)
{
    return out->credits || hd_out_collect(out);
}

/* Sends a message, `delay` cycles from now, to the output's input number `destination`. Returns it,
 * for the caller to fill before its tick ends. hd_can_send must have said yes. */
static inline void *hd_send_to(hd_out *out, size_t destination, hd_cycle delay)
{
    void *message = hd_take_slot(&hd_slots_of(out->owner, &out->far)->whole);
    hd_post(out, destination, delay, message);
    return message;
}

static inline void *hd_send(hd_out *out)
{
    return hd_send_to(out, 0, 0);
}

/* The same, with room for only HD_BRIEF_BYTES. */
static inline void *hd_send_brief(hd_out *out, size_t destination)
{
    void *message = hd_take_slot(&hd_slots_of(out->owner, &out->far)->brief);
    hd_post(out, destination, 0, message);
    return message;
}

/* The first message that has arrived, or NULL. It stays in the port, and may be changed there. */
static inline void *hd_peek(const hd_in *in)
{
    return in->due <= in->owner->now ? in->entries[in->head].message : NULL;
}

/* Is done with the message that hd_peek gave. */
static inline void hd_take(hd_in *in)
{
    hd_free_slot(hd_slots_of(in->owner, &in->far), hd_pop(in));
}

/* Takes that message and sends it on, without copying it. */
static inline void hd_forward(hd_in *in, hd_out *out, size_t destination, hd_cycle delay)
{
    assert(in->type == out->type);
    hd_post(out, destination, delay, hd_pop(in));
}

/* The first cycle of the next window, or 0. Until then an input from other partitions gets nothing
 * that it does not hold already. So a component with no other input, and no watcher, may do the
 * work of those cycles in one tick while its credits last, setting `now` to each and then back. */
static inline hd_cycle hd_window_end(const hd_component *component)
{
    return hd_clock_cycle(component->clock, component->desk->window_end);
}

/* When to come back for a message that has arrived already: no port wakes its owner twice. */
static inline hd_cycle hd_again(const hd_in *in, hd_cycle when)
{
    return in->due <= in->owner->now ? when : HD_NEVER;
}

/* The messages in a port, arrived or not, oldest first. They are for the host's back door and for
 * warming the host's cache: a model must not act on them. */
static inline size_t hd_in_count(const hd_in *in)
{
    return in->tail - in->head;
}

static inline void *hd_in_at(const hd_in *in, size_t index)
{
    return in->entries[in->head + index].message;
}
