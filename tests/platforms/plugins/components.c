/* Components for the tests, which between them make every call. */
#include <heddle/plugin.h>

#include <string.h>

static const hd_plugin_counter counters[] = {{"served", "request", "Requests answered"}, {0}};

/* ---- DRAM that takes no time */

static uint64_t tick_ideal(hd_part *self)
{
    hd_message *request = hd_part_can_send(self, HD_UP) ? hd_part_take(self, HD_DOWN) : NULL;
    if (request) {
        hd_part_answer(self, request, hd_part_memory(self, request->address));
        hd_part_send(self, request);
        self->counters[0]++;
    }
    return HD_ASLEEP;
}

HD_PLUGIN(ideal) = {.api = HD_PLUGIN_API, .counters = counters, .tick = tick_ideal};

/* ---- An SM's cache with no capacity */

static uint64_t tick_uncached(hd_part *self)
{
    hd_message *message;
    if (hd_part_can_send(self, HD_UP) && (message = hd_part_take(self, HD_UP)))
        hd_part_send(self, message);
    if (hd_part_can_send(self, HD_DOWN) && (message = hd_part_take(self, HD_DOWN))) {
        if (message->kind == HD_MESSAGE_FLUSH)
            hd_part_answer(self, message, NULL);
        hd_part_send(self, message);
    }
    return HD_ASLEEP;
}

HD_PLUGIN(uncached) = {.api = HD_PLUGIN_API, .tick = tick_uncached};

/* ---- A direct-mapped write-back cache in front of DRAM, with one miss at a time */

enum { LINES = 61, ALL_SECTORS = 0xF };

typedef struct {
    uint64_t address; /* 0 if empty */
    bool dirty;
    uint8_t data[HD_LINE_BYTES];
} line;

typedef struct {
    line lines[LINES];
    hd_message *request, *leaving;
    bool filling;
} cache;

static line *line_for(cache *c, uint64_t address)
{
    return &c->lines[address / HD_LINE_BYTES % LINES];
}

static void write_back(hd_part *self, cache *c, line *l)
{
    c->leaving = hd_part_request(self, HD_MESSAGE_WRITE, l->address, ALL_SECTORS);
    memcpy(c->leaving->data, l->data, HD_LINE_BYTES);
    l->dirty = false;
}

static bool take_fill(hd_part *self, cache *c)
{
    hd_message *fill = hd_part_take(self, HD_UP);
    if (!fill)
        return false;
    line *l = &c->lines[fill->note];
    l->address = fill->address;
    memcpy(l->data, fill->data, HD_LINE_BYTES);
    hd_part_release(self, fill);
    c->filling = false;
    return true;
}

static void answer(hd_part *self, cache *c, uint8_t *data)
{
    hd_part_answer(self, c->request, data);
    c->leaving = c->request;
    c->request = NULL;
    self->counters[0]++;
}

static void flush(hd_part *self, cache *c)
{
    for (line *l = c->lines; l != c->lines + LINES; l++) {
        if (l->dirty) {
            write_back(self, c, l);
            return;
        }
        l->address = 0;
    }
    answer(self, c, NULL);
}

static void serve(hd_part *self, cache *c)
{
    line *l = line_for(c, c->request->address);
    if (c->request->kind == HD_MESSAGE_FLUSH) {
        flush(self, c);
    } else if (l->address == c->request->address) {
        l->dirty |= c->request->kind != HD_MESSAGE_READ;
        answer(self, c, l->data);
    } else if (l->dirty) {
        write_back(self, c, l);
    } else {
        c->leaving = hd_part_request(self, HD_MESSAGE_READ, c->request->address, ALL_SECTORS);
        c->leaving->note = (uint64_t)(l - c->lines);
        c->filling = true;
    }
}

static uint64_t tick_cache(hd_part *self)
{
    cache *c = self->state;
    if (c->leaving && !hd_part_send(self, c->leaving))
        return HD_ASLEEP;
    c->leaving = NULL;
    if (c->filling && !take_fill(self, c))
        return HD_ASLEEP;
    if (!c->request && !(c->request = hd_part_take(self, HD_DOWN)))
        return HD_ASLEEP;
    serve(self, c);
    return self->now + 1;
}

static void show_lines(hd_part *self, uint64_t address, uint64_t size)
{
    static const uint32_t all[HD_LINE_SECTORS] = {UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    cache *c = self->state;
    for (line *l = c->lines; l != c->lines + LINES; l++)
        if (l->address + HD_LINE_BYTES > address && l->address < address + size)
            hd_part_show_line(self, l->address, l->data, all);
}

HD_PLUGIN(cache) = {.api = HD_PLUGIN_API,
                    .state_size = sizeof(cache),
                    .counters = counters,
                    .tick = tick_cache,
                    .host_access = show_lines};
