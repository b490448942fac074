/* A component for a link: holds each request for a fixed time, and lets responses by. */
#include <heddle/plugin.h>

enum { CYCLES };
static const hd_plugin_param params[] = {
    {"cycles", "cycle", 100, 1, 100000, "For which each request is held"},
    {0},
};

enum { REQUESTS };
static const hd_plugin_counter counters[] = {{"requests", "packet", "Requests passed on"}, {0}};

enum { WAITING };
static const hd_plugin_probe probes[] = {{"waiting", 9, "packet", "Requests that it holds"}, {0}};

enum { DEPTH = 256 };
typedef struct {
    hd_message *queue[DEPTH]; /* each with the cycle when it may leave as its note */
    uint64_t taken, sent;
} delay;

static uint64_t tick(hd_part *self)
{
    delay *d = self->state;
    hd_message *message;
    if (hd_part_can_send(self, HD_UP) && (message = hd_part_take(self, HD_UP)))
        hd_part_send(self, message);

    message = d->queue[d->sent % DEPTH];
    if (d->sent < d->taken && message->note <= self->now && hd_part_send(self, message))
        self->counters[REQUESTS] = ++d->sent;

    if (d->taken - d->sent < DEPTH && (message = hd_part_take(self, HD_DOWN))) {
        message->note = self->now + self->params[CYCLES];
        d->queue[d->taken++ % DEPTH] = message;
    }
    self->probes[WAITING] = d->taken - d->sent;

    if (d->sent == d->taken || !hd_part_can_send(self, HD_DOWN))
        return HD_ASLEEP; /* a message or new room wakes it */
    uint64_t due = d->queue[d->sent % DEPTH]->note;
    return due > self->now ? due : self->now + 1;
}

HD_PLUGIN(delay) = {
    .api = HD_PLUGIN_API,
    .help = "A fixed delay for requests",
    .state_size = sizeof(delay),
    .params = params,
    .counters = counters,
    .probes = probes,
    .tick = tick,
};
