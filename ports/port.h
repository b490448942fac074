/* Typed, bounded ports with latency.
 *
 * An output owns `depth` message slots. Sending lends a slot to the receiver, where it shows
 * `latency` cycles later. Taking the message sends the slot back as a credit, with the same
 * latency, so full rate needs a depth of twice the latency. Latency is in the sender's cycles, at
 * least 1.
 *
 * An output may feed several inputs, sharing its slots among them, and an input may be fed by
 * several outputs: it sees messages by arrival, then by the order in which senders were connected.
 */
#pragma once

#include "base/bits.h"
#include "ports/clock.h"

#include <assert.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct hd_class hd_class;
typedef struct hd_component hd_component;
typedef struct hd_partition hd_partition;
typedef struct hd_out hd_out;

typedef struct {
    const char *name;
    size_t size;
} hd_message_type;

/* Declares and defines the type that ports carrying `message` name. */
#define HD_MESSAGE(message) extern const hd_message_type message##_type
#define HD_DEFINE_MESSAGE(message) \
    const hd_message_type message##_type = {#message, sizeof(message)}

enum { HD_SENDER_BITS = 16, HD_MAX_INPUTS = 6 };

typedef struct {
    uint64_t order; /* the cycle when it shows, above the sender's number */
    void *slot;
} hd_entry;

/* Slots on their way to `owner`, soonest first. */
typedef struct {
    hd_cycle due; /* of the first, or HD_NEVER */
    hd_entry *entries;
    uint32_t head, tail;
    hd_component *owner;
    bool wakes;
} hd_queue;

/* One end's view of the other. It holds copies, so that partitions do not read each other's state.
 */
typedef struct {
    hd_queue *queue;
    const hd_clock *clock;
    uint32_t latency;
    uint16_t sender; /* the output's number at the input */
    bool remote;     /* in another partition */
} hd_peer;

typedef struct {
    hd_queue messages;
    hd_peer *peers;
    const hd_message_type *type;
    uint32_t peer_count, capacity;
} hd_in;

struct hd_out {
    hd_queue credits;
    void **free_slots;
    uint32_t free_count,
        fresh_count; /* fresh slots have never been used, nor their pages touched */
    hd_peer *peers;
    char *fresh;
    const hd_message_type *type;
    uint32_t peer_count, depth;
};

/* A slot for another partition, held until the window ends. */
typedef struct {
    hd_queue *queue;
    hd_entry entry;
} hd_mail;

struct hd_partition {
    hd_mail *mail_end, *mail;
    hd_time *alarm; /* the soonest of its components' */
    hd_time *alarms;
    hd_component **components;
    size_t count;
    uint64_t ticks;
};

/* The scheduler's part of a component's state. */
struct hd_component {
    hd_cycle now, wake;
    hd_cycle (*tick)(void *self, hd_cycle now);
    const hd_clock *clock;
    hd_time *alarm; /* `wake`, in picoseconds */
    hd_partition *partition;
    uint8_t account, input_count;
    uint16_t inputs[HD_MAX_INPUTS]; /* their offsets */
    const hd_class *type;
    uint32_t instance; /* among those of its class */
    uint64_t *booked;  /* the counters as they were when the account was opened */
    uint64_t *ledger;  /* account 0's share of them */
    size_t ledger_stride;
};

/* Has the component ticked at `cycle` at the latest. */
static inline void hd_wake(hd_component *component, hd_cycle cycle)
{
    if (cycle < component->wake) {
        component->wake = cycle;
        *component->alarm = hd_min(*component->alarm, hd_clock_edge(component->clock, cycle));
    }
}

void hd_queue_insert(hd_queue *queue, hd_entry entry);
bool hd_out_reclaim(hd_out *out);

static inline hd_entry hd_queue_pop(hd_queue *queue)
{
    hd_entry entry = queue->entries[queue->head++];
    queue->due =
        queue->head == queue->tail ? HD_NEVER : queue->entries[queue->head].order >> HD_SENDER_BITS;
    return entry;
}

static inline void hd_post(hd_component *from, const hd_peer *to, hd_cycle due, void *slot)
{
    hd_entry entry = {.order = due << HD_SENDER_BITS | to->sender, .slot = slot};
    if (to->remote)
        *from->partition->mail_end++ = (hd_mail){to->queue, entry};
    else
        hd_queue_insert(to->queue, entry);
}

/* Whether a slot is free. If not, the component is ticked when one is. */
static inline bool hd_can_send(hd_out *out)
{
    return out->free_count || hd_out_reclaim(out);
}

/* Sends a message, `delay` cycles from now, to the output's input number `destination`. Returns the
 * slot, which the caller fills before its tick ends. hd_can_send must have said yes. */
static inline void *hd_send_to(hd_out *out, size_t destination, hd_cycle delay)
{
    assert(out->free_count && destination < out->peer_count);
    hd_component *self = out->credits.owner;
    const hd_peer *peer = &out->peers[destination];
    void *slot = out->free_slots[--out->free_count];
    hd_post(self, peer, hd_clock_cross(self->clock, self->now + delay + peer->latency, peer->clock),
            slot);
    return slot;
}

static inline void *hd_send(hd_out *out)
{
    return hd_send_to(out, 0, 0);
}

/* The first message that has arrived, or NULL. It stays in the port, and may be changed there. */
static inline void *hd_peek(const hd_in *in)
{
    const hd_queue *queue = &in->messages;
    return queue->due <= queue->owner->now ? queue->entries[queue->head].slot : NULL;
}

/* Is done with the message that hd_peek gave. */
static inline void hd_take(hd_in *in)
{
    hd_component *self = in->messages.owner;
    hd_entry entry = hd_queue_pop(&in->messages);
    const hd_peer *peer = &in->peers[(uint16_t)entry.order];
    hd_post(self, peer, hd_clock_cross(self->clock, self->now, peer->clock) + peer->latency,
            entry.slot);
}

/* When to come back for a message that has arrived already: no port wakes its owner twice. */
static inline hd_cycle hd_again(const hd_in *in, hd_cycle when)
{
    return hd_peek(in) ? when : HD_NEVER;
}

/* For the host's back door: the messages in a port, arrived or not, oldest first. */
static inline size_t hd_in_count(const hd_in *in)
{
    return in->messages.tail - in->messages.head;
}

static inline void *hd_in_at(const hd_in *in, size_t index)
{
    return in->messages.entries[in->messages.head + index].slot;
}

/* Entries that a queue needs if it is to hold `most` slots. */
size_t hd_queue_room(size_t most);
