/* One follower holds the channels, and a front that cuts accesses into lines for them. */
#include "platforms/tlm/dram_timer.h"

#include "components/memory/dram.h"
#include "platforms/config/config.h"
#include "platforms/run/tally.h"
#include "ports/follower.h"

#include <stdlib.h>

typedef struct access {
    struct access *next;
    void *ticket;
    hd_cycle from;
    hd_range left; /* to send */
    uint64_t awaited;
    bool writes;
} access;

typedef struct {
    hd_component component;
    hd_in response;
    hd_out request;
    hd_dram_timer *timer;
} front;

struct hd_dram_timer {
    hd_engine *engine;
    hd_process *process;
    hd_storage storage; /* folded, since nobody reads it */
    hd_address_map map;
    hd_component *front;
    hd_dram_listener listener;
    access *first, *unsent, *last; /* oldest first; those that have ended have no ticket */
};

/* A line's request carries its access, in the two words that are the requester's own. */
static void send_line(front *f, access *a)
{
    const hd_address_map *map = &f->timer->map;
    uint64_t offset = a->left.start % HD_LINE, size = hd_min(a->left.size, HD_LINE - offset);
    uint64_t line = HD_HEAP_BASE + a->left.start - offset;
    hd_packet *packet =
        hd_send_to(&f->request, hd_slice_of(map, line) / map->slices_per_channel.value, 0);
    packet->header = (hd_header){.address = line,
                                 .tag = (uint32_t)(uintptr_t)a,
                                 .lanes = (uint32_t)((uint64_t)(uintptr_t)a >> 32),
                                 .kind = a->writes ? HD_PACKET_WRITE : HD_PACKET_READ};
    hd_choose_bytes(packet, offset, size);
    a->left = (hd_range){a->left.start + size, a->left.size - size};
    a->awaited += !a->writes;
}

static void end_if_done(const hd_dram_timer *timer, access *a)
{
    if (a->left.size || a->awaited)
        return;
    timer->listener.ended(timer->listener.context, a->ticket);
    a->ticket = NULL;
}

static void forget_ended(hd_dram_timer *timer)
{
    for (access *a; (a = timer->first) && !a->ticket; free(a))
        timer->first = a->next;
}

static hd_cycle front_tick(void *self, hd_cycle now)
{
    front *f = self;
    hd_dram_timer *timer = f->timer;
    for (const hd_packet *data; (data = hd_peek(&f->response)); hd_take(&f->response)) {
        access *a = (access *)(uintptr_t)((uint64_t)data->header.lanes << 32 | data->header.tag);
        a->awaited--;
        end_if_done(timer, a);
    }
    for (access *a; (a = timer->unsent) && a->from <= now && hd_can_send(&f->request);) {
        send_line(f, a);
        if (a->left.size)
            continue;
        timer->unsent = a->next;
        timer->listener.accepted(timer->listener.context, a->ticket);
        end_if_done(timer, a);
    }
    forget_ended(timer);
    return timer->unsent && timer->unsent->from > now ? timer->unsent->from : HD_NEVER;
}

static const hd_class front_class = {
    .name = "front",
    .size = sizeof(front),
    .ports = HD_PORTS(HD_OUT(front, request, hd_packet), HD_IN(front, response, hd_packet)),
    .tick = front_tick,
};

static hd_time activate(void *engine, hd_time now)
{
    hd_engine_step(engine, now);
    return hd_engine_next(engine);
}

static bool build(hd_dram_timer *timer, const hd_config *config, hd_error *error)
{
    hd_engine *engine = timer->engine = hd_engine_new(false);
    if (!engine || !hd_storage_fold(&timer->storage))
        return hd_fail_no_memory(error);
    uint64_t channels = hd_config_get(config, "dram.channels");
    timer->map = hd_address_map_of(channels, 1, hd_config_get(config, "l2.interleave"));
    const hd_clock *clock = hd_engine_clock(engine, hd_config_get(config, "clock.dram"));
    hd_link request = {1, 2 * channels};
    hd_link response = {hd_config_get(config, "dram.latency"),
                        hd_config_get(config, "dram.return_queue")};
    hd_engine_open_follower(engine);
    timer->front = hd_engine_add(engine, &front_class, clock, NULL, NULL);
    for (uint64_t i = 0; i < channels; i++) {
        hd_component *dram =
            hd_engine_add(engine, &hd_dram, clock, hd_config_group(config, "dram"),
                          &(hd_dram_setup){.map = timer->map, .storage = &timer->storage});
        hd_engine_connect(engine, timer->front, "request", dram, "request", request);
        hd_engine_connect(engine, dram, "response", timer->front, "response", response);
    }
    if (!hd_engine_start(engine, error) ||
        !(timer->process = hd_process_new(activate, engine, error)))
        return false;
    ((front *)timer->front)->timer = timer;
    hd_engine_set_process(engine, timer->process);
    return true;
}

hd_dram_timer *hd_dram_timer_new(const hd_config *config, hd_dram_listener listener,
                                 hd_error *error)
{
    hd_dram_timer *timer = calloc(1, sizeof *timer);
    if (timer ? hd_catalog_check(config, error) && build(timer, config, error)
              : hd_fail_no_memory(error)) {
        timer->listener = listener;
        return timer;
    }
    hd_dram_timer_free(timer);
    return NULL;
}

void hd_dram_timer_start(hd_dram_timer *timer)
{
    hd_process_release(timer->process);
    hd_process_wake(timer->process, 0);
}

void hd_dram_timer_free(hd_dram_timer *timer)
{
    if (!timer)
        return;
    for (access *a = timer->first; a; a = a->next)
        a->ticket = NULL;
    forget_ended(timer);
    hd_process_free(timer->process);
    hd_engine_free(timer->engine);
    hd_storage_free(&timer->storage);
    free(timer);
}

bool hd_dram_timer_access(hd_dram_timer *timer, bool writes, uint64_t address, uint64_t size,
                          hd_time delay, void *ticket)
{
    access *a = malloc(sizeof *a);
    if (!a)
        return false;
    *a = (access){.ticket = ticket,
                  .from = hd_follower_cycle(timer->engine, timer->front, delay),
                  .left = {address, size},
                  .writes = writes};
    *(timer->first ? &timer->last->next : &timer->first) = a;
    timer->last = a;
    timer->unsent = timer->unsent ? timer->unsent : a;
    hd_follower_wake(timer->engine, timer->front, a->from);
    return true;
}

bool hd_dram_timer_counter(hd_dram_timer *timer, const char *name, uint64_t *value, hd_error *error)
{
    static const char prefix[] = "dram.";
    size_t count = 0;
    const hd_counter_group *group = hd_engine_groups(timer->engine, &count);
    hd_engine_settle(timer->engine, hd_process_now(timer->process));
    for (size_t i = 0; strncmp(name, prefix, strlen(prefix)) == 0 && i < group->counter_count;
         i++) {
        if (strcmp(name + strlen(prefix), group->counters[i].name) == 0) {
            *value = hd_counter_total(group, i);
            return true;
        }
    }
    return hd_fail(error, HD_ERROR_NOT_FOUND,
                   "DRAM has no counter '%s'; the manual's page on parameters lists dram.*", name);
}
