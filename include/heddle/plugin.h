/* Your own component or policy, in a shared library that a configuration file names.
 *
 * A plugin links nothing of Heddle's: it exports one description, and is handed all else. Heddle
 * makes one instance, a part, for each place where it goes. Parts may run on several threads and
 * ahead of each other, so they must share nothing that changes. The manual's plugins.md says more.
 */
#ifndef HEDDLE_PLUGIN_H
#define HEDDLE_PLUGIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define HD_PLUGIN_LINKAGE extern "C"
extern "C" {
#else
#define HD_PLUGIN_LINKAGE extern
#endif

/* Changes whenever a struct of this header does. */
#define HD_PLUGIN_API 1

/* Begins a description: HD_PLUGIN(name) = {.api = HD_PLUGIN_API, ...}; */
#define HD_PLUGIN(name)                                                                            \
    HD_PLUGIN_LINKAGE __attribute__((visibility("default"))) const hd_plugin heddle_plugin_##name; \
    const hd_plugin heddle_plugin_##name

/* ---- Declarations. Each list ends with a zeroed row. Names are like "queue_depth". */

/* The units "byte", "byte/s", "Hz", "bool" and "a|b|c" are spelt as in Heddle's own parameters. */
typedef struct {
    const char *name, *unit;
    uint64_t initial, min, max;
    const char *help;
} hd_plugin_param;

typedef struct {
    const char *name, *unit, *help;
} hd_plugin_counter;

/* The unit "a|b|c" shows the word at that position, "bits" shows hexadecimal, and "UNIT/cycle"
 * what each cycle added to a running total. */
typedef struct {
    const char *name;
    unsigned bits; /* 1 to 64 */
    const char *unit, *help;
} hd_plugin_probe;

/* ---- A part: one instance of a plugin */

typedef struct {
    void *state;            /* state_size bytes, zero at first */
    const uint64_t *params; /* these three in the order of their rows */
    uint64_t *counters;     /* they must never fall */
    uint64_t *probes;       /* each shows until it is next written */
    uint64_t now, hz;       /* the cycle, and the frequency, of its clock */
    uint32_t index, count;  /* among the plugin's parts: its SM, slice or channel */
    uint32_t held;          /* messages that it has taken or made, and not sent or released */
    const struct hd_part_calls *calls;
} hd_part;

/* ---- What policies choose among */

typedef enum { HD_NEXT_ARITHMETIC, HD_NEXT_CONTROL, HD_NEXT_SHARED, HD_NEXT_MEMORY } hd_next_work;

/* A warp that can issue now. They come oldest first, all from one subcore. */
typedef struct {
    uint64_t launch, block; /* its kernel's position in launch order, its block's in the grid */
    uint32_t slot, subcore; /* below 64, and below 8 */
    uint32_t pc;            /* the PTX line of its next instruction; in a trace, the SASS PC */
    uint32_t lanes;         /* a bit for each active one */
    uint32_t loads;         /* in flight */
    hd_next_work next;
} hd_ready_warp;

/* A kernel's next block, and an SM that has room for it. They come by kernel, and then by SM. */
typedef struct {
    const char *kernel; /* its mangled name */
    uint64_t launch, block, blocks;
    int32_t priority; /* of its stream; lower is more urgent */
    uint32_t sm, cluster;
    uint32_t resident_blocks, free_warps; /* of the SM */
} hd_block_offer;

/* A line that a full set could give up. They come least recently used first. */
typedef struct {
    uint64_t address;
    uint64_t filled_at, used_at; /* cycles */
    uint64_t uses;               /* since it was filled */
    uint64_t note;               /* the policy's own: 0 when the line is filled, and then kept */
    uint32_t set, way;
} hd_cached_line;

/* A request that waits for a DRAM bank. They come oldest first, all for one bank. */
typedef struct {
    uint64_t address, row;
    uint64_t arrived_at;
    uint32_t bank, sectors; /* a bit for each sector */
    bool is_write, row_is_open;
} hd_queued_request;

/* ---- What components pass on */

enum { HD_LINE_BYTES = 128, HD_SECTOR_BYTES = 32, HD_LINE_SECTORS = 4 };

typedef enum {
    HD_MESSAGE_READ,
    HD_MESSAGE_WRITE,
    HD_MESSAGE_ATOMIC,
    HD_MESSAGE_FLUSH, /* has a cache write back and drop everything */
} hd_message_kind;

/* Requests go down, towards memory, and responses come up. */
typedef enum { HD_DOWN, HD_UP } hd_direction;

/* A request about one line, or its response. It is Heddle's, and lent to the part until that sends
 * or releases it. The part may change `note`, and what `data` and `written` point to. */
typedef struct {
    uint64_t address; /* of the line */
    uint32_t sectors; /* a bit for each sector that it is about */
    hd_message_kind kind;
    hd_direction direction;
    bool is_own;       /* it comes from hd_part_request */
    bool is_coherent;  /* a cache in an SM must neither serve nor keep it */
    uint32_t id;       /* as in waveforms */
    uint64_t note;     /* 0 in a new request; a response has that of its request */
    uint8_t *data;     /* the line's bytes, each in its place; NULL unless it reads or writes */
    uint32_t *written; /* of a write, else NULL: for each sector, a bit for each byte */
} hd_message;

/* ---- The description */

#define HD_ASLEEP UINT64_MAX

typedef struct {
    uint32_t api; /* HD_PLUGIN_API */
    const char *help;
    size_t state_size;
    const hd_plugin_param *params; /* any of these may be NULL */
    const hd_plugin_counter *counters;
    const hd_plugin_probe *probes;
    void (*start)(hd_part *self); /* when the GPU is built; hd_part_fail refuses to be */
    void (*stop)(hd_part *self);  /* when it is freed, if `start` was called */

    /* A policy has one of these. Each gets at least one candidate, and returns a position. */
    size_t (*pick_warp)(hd_part *self, const hd_ready_warp *warps, size_t count);
    /* It may return `count`, to wait until the offers change. */
    size_t (*pick_block)(hd_part *self, const hd_block_offer *offers, size_t count);
    size_t (*pick_victim)(hd_part *self, hd_cached_line *lines, size_t count);
    /* Called whenever the bank's queue changes, for the request that it serves next. */
    size_t (*pick_request)(hd_part *self, const hd_queued_request *requests, size_t count);

    /* A component has this. It does the work of one cycle, and returns the next at which it has
     * any, or HD_ASLEEP. It is also ticked when a message arrives, when room appears where it
     * found none, and on any other cycle, where it must change nothing. */
    uint64_t (*tick)(hd_part *self);
    /* For a component that keeps data: the host reads or writes these bytes, in no time. Call
     * hd_part_show_line for each line that it keeps of them. */
    void (*host_access)(hd_part *self, uint64_t address, uint64_t size);
    /* Never ticked ahead of SystemC's time, as an sc_module needs; see <heddle/plugin.hpp>. */
    bool in_step;

    /* A TLM-2.0 model of device memory has this instead; see <heddle/tlm.hpp>. */
    const void *memory;
} hd_plugin;

/* ---- Calls. Use the functions below it. */

struct hd_part_calls {
    void (*fail)(hd_part *self, const char *cause);
    uint64_t (*setting)(hd_part *self, const char *name);
    hd_message *(*take)(hd_part *self, hd_direction direction);
    bool (*can_send)(hd_part *self, hd_direction direction);
    bool (*send)(hd_part *self, hd_message *message);
    void (*answer)(hd_part *self, hd_message *request, uint8_t *line);
    hd_message *(*request)(hd_part *self, hd_message_kind kind, uint64_t address, uint32_t sectors);
    void (*release)(hd_part *self, hd_message *message);
    uint8_t *(*memory)(hd_part *self, uint64_t address);
    void (*show_line)(hd_part *self, uint64_t address, uint8_t *data, const uint32_t *known);
};

/* Stops the run, with a message that names the part. */
static inline void hd_part_fail(hd_part *self, const char *cause)
{
    self->calls->fail(self, cause);
}

/* The value of any parameter of the GPU, such as "l2.size". It is slow: call it from `start`. */
static inline uint64_t hd_part_setting(hd_part *self, const char *name)
{
    return self->calls->setting(self, name);
}

/* The next message that has arrived, or NULL. Leaving it there holds its sender up. */
static inline hd_message *hd_part_take(hd_part *self, hd_direction direction)
{
    return self->calls->take(self, direction);
}

static inline bool hd_part_can_send(hd_part *self, hd_direction direction)
{
    return self->calls->can_send(self, direction);
}

/* Sends a message on in its direction. Without room it returns false, and the part keeps it. */
static inline bool hd_part_send(hd_part *self, hd_message *message)
{
    return self->calls->send(self, message);
}

/* Reads, writes or atomically changes the sectors of `line` that a request is about, and turns the
 * request into its response, which is then to be sent. For a flush, `line` may be NULL. */
static inline void hd_part_answer(hd_part *self, hd_message *request, uint8_t *line)
{
    self->calls->answer(self, request, line);
}

/* A read, or a write of whole sectors, of the part's own: a fill, a prefetch or a write-back. NULL
 * while the part has thousands of messages, or if the line is not in device memory, or is
 * another slice's. */
static inline hd_message *hd_part_request(hd_part *self, hd_message_kind kind, uint64_t address,
                                          uint32_t sectors)
{
    return self->calls->request(self, kind, address, sectors);
}

/* Is done with a message of its own. Any other must be sent. */
static inline void hd_part_release(hd_part *self, hd_message *message)
{
    self->calls->release(self, message);
}

/* For a part that replaces DRAM: the line at a request's address, where Heddle stores it. */
static inline uint8_t *hd_part_memory(hd_part *self, uint64_t address)
{
    return self->calls->memory(self, address);
}

/* During `host_access`: lets the host read or write a line that the part keeps. `known` has, for
 * each sector, a bit for each byte that is valid. */
static inline void hd_part_show_line(hd_part *self, uint64_t address, uint8_t *data,
                                     const uint32_t known[HD_LINE_SECTORS])
{
    self->calls->show_line(self, address, data, known);
}

#ifdef __cplusplus
}
#endif

#endif
