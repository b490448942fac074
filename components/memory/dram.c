/* One DRAM channel: banks in groups, open rows, refresh, and an FR-FCFS controller that can give
 * one row command and one column command in a cycle, as HBM allows. Reads and writes take turns, so
 * that the bus seldom turns round. The sectors of a request go as one run of bursts.
 * Not modelled: ranks, per-bank refresh, power-down. */
#include "components/memory/dram.h"

#include "base/clones.h"
#include "components/memory/dram_declarations.h"
#include "components/pool.h"
#include "components/user_policy.h"

enum { IDLE, ACTIVATING, ACTIVE, PRECHARGING, REFRESHING }; /* of the probe `state` */

enum { MAX_GROUPS = 8, ACTIVATE_WINDOW = 4 };
#define NO_ROW UINT64_MAX

typedef struct {
    alignas(HD_HOST_LINE) hd_header header;
    uint64_t row;
    hd_cycle arrived;
    uint64_t served_before; /* requests that the channel had served when it came */
    uint16_t next;          /* in its bank's list */
    uint8_t bursts;
} request;

/* Whose turn it is. If reads and writes are treated alike, all count as reads. */
enum { READS, WRITES };

typedef struct {
    uint16_t first, last; /* oldest first */
} request_list;

typedef struct {
    alignas(HD_HOST_LINE) uint64_t open_row;
    hd_cycle activate_at, column_at, precharge_at; /* the earliest that each is allowed */
    hd_cycle choice_arrived;
    request_list waiting[2]; /* by turn */
    uint16_t choice;         /* in this turn: the oldest to the open row, else the oldest */
    uint8_t group;
    bool choice_writes, just_opened;
} bank;

/* One of the two command buses, and its next command: the one that can go first, and among those
 * the oldest request's. */
typedef struct {
    uint64_t banks; /* whose choice needs a command on it */
    hd_cycle at;
    bank *bank;
    bool is_planned;
} command_bus;

/* The latest command of one bus, for waveforms. */
typedef struct {
    hd_cycle ends;
    uint32_t id;
    uint8_t kind, bank;
} given_command;

typedef struct {
    hd_component component;
    hd_in request;
    hd_out response;
    hd_dram_setup setup;
    hd_divisor groups, banks_per_group, lines_across_groups; /* the last, in one row of each */
    request *requests;
    hd_pool pool;
    bank *banks;
    command_bus rows, columns;
    struct {
        uint64_t banks;
        uint32_t count;
    } waiting[2];
    uint32_t turn, turn_left;       /* requests until the other kind may take over */
    hd_user_policy *user_scheduler; /* or NULL */
    hd_queued_request *candidates;  /* for that */
    hd_cycle burst;                 /* cycles for one sector */
    hd_cycle transfer_at[2];        /* of a read, and of a write */
    hd_cycle activate_at, refresh_at;
    hd_cycle group_at[MAX_GROUPS];
    hd_cycle window_ends[ACTIVATE_WINDOW];
    uint64_t activates;
    given_command row_given, column_given;
    hd_cycle refreshed_at; /* when the latest refresh ends */
    struct {
        DRAM_COUNTERS(HD_FIELD)
    } count;
    struct {
        DRAM_PARAMS(HD_FIELD)
    } param;
} dram_state;

static size_t bank_count(const dram_state *s)
{
    return s->param.bank_groups * s->param.banks_per_group;
}

static bool dram_init(void *self, const void *setup, hd_arena *arena)
{
    dram_state *s = self;
    s->setup = *(const hd_dram_setup *)setup;
    s->groups = hd_divisor_of(s->param.bank_groups);
    s->banks_per_group = hd_divisor_of(s->param.banks_per_group);
    s->lines_across_groups = hd_divisor_of(s->param.bank_groups * (s->param.row_size / HD_LINE));
    s->burst = hd_div_ceil(HD_SECTOR, s->param.bus_width * s->param.data_rate);
    s->refresh_at = s->param.t_refi ? s->param.t_refi : HD_NEVER;
    s->requests = hd_pool_init(&s->pool, s->param.queue, sizeof *s->requests, arena);
    s->banks = hd_arena_alloc(arena, bank_count(s), sizeof *s->banks);
    for (size_t i = 0; s->banks && i < bank_count(s); i++)
        s->banks[i] = (bank){.open_row = NO_ROW, .group = (uint8_t)(i % s->param.bank_groups)};
    return s->requests && s->banks;
}

bool hd_dram_use_policy(hd_user_policy *policy, hd_arena *arena)
{
    dram_state *s = (dram_state *)policy->owner;
    s->user_scheduler = policy;
    s->candidates = hd_arena_alloc(arena, s->param.queue, sizeof *s->candidates);
    return s->candidates;
}

static __attribute__((noinline)) uint16_t let_user_choose(const dram_state *s, const bank *b,
                                                          uint16_t first)
{
    size_t count = 0;
    for (uint16_t number = first; number; number = s->requests[number].next) {
        const request *r = &s->requests[number];
        s->candidates[count++] = (hd_queued_request){.address = r->header.address,
                                                     .row = r->row,
                                                     .arrived_at = r->arrived,
                                                     .bank = (uint32_t)(b - s->banks),
                                                     .sectors = r->header.sectors,
                                                     .is_write = r->header.kind != HD_PACKET_READ,
                                                     .row_is_open = r->row == b->open_row};
    }
    hd_account account = s->requests[first].header.account;
    size_t pick = s->user_scheduler->pick(s->user_scheduler, account, s->candidates, count);
    uint16_t choice = first;
    for (; pick; pick--)
        choice = s->requests[choice].next;
    return choice;
}

static bool is_overdue(const dram_state *s, uint16_t number)
{
    return s->count.requests - s->requests[number].served_before >= s->param.max_overtakes;
}

static void set_wanted(command_bus *bus, uint64_t bit, bool wanted)
{
    bus->is_planned &= !wanted && !(bus->banks & bit);
    bus->banks = wanted ? bus->banks | bit : bus->banks & ~bit;
}

/* For the host's cache. */
static void foresee_storage(const dram_state *s, const hd_header *header)
{
    const uint8_t *line = hd_storage_at(s->setup.storage, header->address);
    hd_prefetch_line(line + (header->sectors & 0x3 ? 0 : HD_HOST_LINE));
    hd_prefetch_line(line + (header->sectors & 0xC ? HD_HOST_LINE : 0));
}

static void foresee_request(const dram_state *s, const hd_packet *packet)
{
    if (packet->header.kind == HD_PACKET_WRITE) {
        hd_prefetch_payload(packet);
        foresee_storage(s, &packet->header);
    }
}

static void set_choice(dram_state *s, bank *b, uint16_t number)
{
    const request *r = &s->requests[number];
    uint64_t bit = hd_bit((uint64_t)(b - s->banks));
    if (number && r->header.kind == HD_PACKET_READ)
        foresee_storage(s, &r->header);
    b->choice = number;
    b->choice_arrived = r->arrived;
    b->choice_writes = r->header.kind != HD_PACKET_READ;
    set_wanted(&s->columns, bit, number && r->row == b->open_row);
    set_wanted(&s->rows, bit, number && r->row != b->open_row);
}

static void choose(dram_state *s, bank *b)
{
    uint16_t first = b->waiting[s->turn].first, hit = first;
    if (first && !is_overdue(s, first)) {
        if (HD_UNLIKELY(s->user_scheduler))
            hit = let_user_choose(s, b, first);
        else
            while (hit && s->requests[hit].row != b->open_row)
                hit = s->requests[hit].next;
    }
    set_choice(s, b, hit ? hit : first);
}

static __attribute__((noinline)) void choose_anew(dram_state *s, uint64_t banks)
{
    HD_EACH_BIT(index, banks)
        choose(s, &s->banks[index]);
}

/* A turn lasts for as many requests as waited when it began. Writes that have one only because no
 * read waits give way at once. */
static void take_turns(dram_state *s)
{
    if (s->turn == WRITES && !s->waiting[READS].count &&
        s->waiting[WRITES].count >= s->param.write_batch)
        s->turn_left = s->waiting[WRITES].count;
    uint32_t other = !s->turn, count = s->waiting[other].count;
    bool is_urgent = other == READS || count >= s->param.write_batch;
    if (!count || (s->waiting[s->turn].count && (s->turn_left || !is_urgent)))
        return;
    s->turn = other;
    s->turn_left = is_urgent ? count : 0;
    choose_anew(s, s->waiting[READS].banks | s->waiting[WRITES].banks);
}

static __attribute__((noinline)) void refresh(dram_state *s)
{
    hd_cycle start = s->refresh_at;
    for (const bank *b = s->banks; b != s->banks + bank_count(s); b++)
        start = hd_max(start, b->open_row == NO_ROW
                                  ? b->activate_at
                                  : hd_max(s->refresh_at, b->precharge_at) + s->param.t_rp);
    for (bank *b = s->banks; b != s->banks + bank_count(s); b++) {
        b->open_row = NO_ROW;
        b->activate_at = start + s->param.t_rfc;
    }
    choose_anew(s, s->waiting[s->turn].banks);
    s->refreshed_at = start + s->param.t_rfc;
    s->refresh_at += s->param.t_refi;
}

/* Neighbouring lines go to different bank groups, so that a stream can fill the bus. */
static size_t locate(const dram_state *s, uint64_t address, uint64_t *row)
{
    uint64_t line = hd_line_in_channel(&s->setup.map, address);
    hd_spot spot = hd_spread(hd_quotient(line, s->lines_across_groups), s->banks_per_group);
    *row = spot.round;
    return spot.place * s->param.bank_groups + hd_remainder(line + spot.round, s->groups);
}

static void store(const dram_state *s, const hd_packet *write)
{
    hd_storage_write(s->setup.storage, write->header.address, write->data, write->header.sectors,
                     write->written);
}

static uint8_t bursts_of(const dram_state *s, const hd_packet *packet)
{
    unsigned bursts = hd_count_bits(packet->header.sectors);
    /* A sector with no byte to write was published through the back door. */
    if (s->param.ecc && packet->header.kind == HD_PACKET_WRITE)
        HD_EACH_BIT(sector, packet->header.sectors)
            bursts += packet->written[sector] && packet->written[sector] != UINT32_MAX;
    return (uint8_t)bursts;
}

/* A write changes the storage as it enters, so a later read may overtake it. */
static void accept(dram_state *s, const hd_packet *packet, hd_cycle now)
{
    bool writes = packet->header.kind == HD_PACKET_WRITE;
    if (writes)
        store(s, packet);
    uint16_t number = hd_pool_take(&s->pool);
    request *r = &s->requests[number];
    *r = (request){.header = packet->header,
                   .arrived = now,
                   .served_before = s->count.requests,
                   .bursts = bursts_of(s, packet)};
    size_t index = locate(s, r->header.address, &r->row);
    uint32_t turn = writes && s->param.write_batch ? WRITES : READS;
    bank *b = &s->banks[index];
    request_list *list = &b->waiting[turn];
    *(list->first ? &s->requests[list->last].next : &list->first) = number;
    list->last = number;
    s->waiting[turn].banks |= hd_bit(index);
    s->waiting[turn].count++;
    if (turn == s->turn && (!b->choice || s->user_scheduler ||
                            (r->row == b->open_row && s->rows.banks & hd_bit(index))))
        choose(s, b);
    take_turns(s);
}

static void retire(dram_state *s, bank *b)
{
    request_list *list = &b->waiting[s->turn];
    uint16_t before = 0, *link = &list->first;
    for (; *link != b->choice; link = &s->requests[before].next)
        before = *link;
    *link = s->requests[b->choice].next;
    if (list->last == b->choice)
        list->last = before;
    hd_pool_give(&s->pool, b->choice);
    if (!list->first)
        s->waiting[s->turn].banks &= ~hd_bit((uint64_t)(b - s->banks));
    s->waiting[s->turn].count--;
    s->turn_left -= s->turn_left > 0;
    choose(s, b);
    take_turns(s);
}

static void read_columns(dram_state *s, bank *b, const hd_header *header, hd_cycle now,
                         hd_cycle length)
{
    hd_packet *response = hd_send_to(&s->response, header->client, s->param.t_cl + length);
    response->header = *header;
    response->header.kind = HD_PACKET_DATA;
    hd_storage_read(s->setup.storage, header->address, response->data, header->sectors);
    s->count.reads += hd_count_bits(header->sectors);
    s->transfer_at[READS] = now + length;
    /* Written data may follow the read data after one idle cycle. */
    s->transfer_at[WRITES] =
        now + length + hd_max(s->param.t_cl + 1, s->param.t_wl) - s->param.t_wl;
    b->precharge_at = hd_max(b->precharge_at, now + length - s->burst + s->param.t_rtp);
}

static void write_columns(dram_state *s, bank *b, const hd_header *header, hd_cycle now,
                          hd_cycle length)
{
    hd_cycle data_ends = now + s->param.t_wl + length;
    s->count.writes += hd_count_bits(header->sectors);
    s->transfer_at[WRITES] = now + length;
    s->transfer_at[READS] = data_ends + s->param.t_wtr;
    b->precharge_at = hd_max(b->precharge_at, data_ends + s->param.t_wr);
}

static void give_column_command(dram_state *s, bank *b, hd_cycle now)
{
    const request *r = &s->requests[b->choice];
    hd_charge(&s->component, r->header.account);
    s->column_given = (given_command){now + 1, r->header.id, r->header.kind != HD_PACKET_READ,
                                      (uint8_t)(b - s->banks)};
    if (r->header.kind == HD_PACKET_READ)
        read_columns(s, b, &r->header, now, r->bursts * s->burst);
    else
        write_columns(s, b, &r->header, now, r->bursts * s->burst);
    s->group_at[b->group] = now + r->bursts * hd_max(s->burst, s->param.t_ccd_l);
    s->count.requests++;
    s->count.row_misses += b->just_opened;
    s->count.row_hits += !b->just_opened;
    s->count.busy += r->bursts * s->burst;
    s->count.queue_wait += now - r->arrived;
    b->just_opened = false;
    retire(s, b);
}

static void give_row_command(dram_state *s, bank *b, hd_cycle now)
{
    uint16_t number = b->choice;
    s->row_given = (given_command){now + 1, s->requests[number].header.id, b->open_row != NO_ROW,
                                   (uint8_t)(b - s->banks)};
    if (b->open_row != NO_ROW) {
        b->open_row = NO_ROW;
        b->activate_at = now + s->param.t_rp;
    } else {
        b->open_row = s->requests[number].row;
        b->just_opened = true;
        b->column_at = now + s->param.t_rcd;
        b->precharge_at = now + s->param.t_ras;
        s->window_ends[s->activates++ % ACTIVATE_WINDOW] = now + s->param.t_faw;
        s->activate_at =
            hd_max(now + s->param.t_rrd, s->window_ends[s->activates % ACTIVATE_WINDOW]);
    }
    set_choice(s, b, number);
}

static hd_cycle column_allowed_at(const dram_state *s, const bank *b)
{
    return hd_max(hd_max(b->column_at, s->group_at[b->group]), s->transfer_at[b->choice_writes]);
}

static hd_cycle row_allowed_at(const dram_state *s, const bank *b)
{
    hd_cycle at = b->open_row == NO_ROW ? hd_max(b->activate_at, s->activate_at) : b->precharge_at;
    return hd_max(at, s->row_given.ends);
}

/* Candidates are compared as one number, without a branch: the wait, the age, and the bank. */
static inline void plan(dram_state *s, command_bus *bus, hd_cycle now,
                        hd_cycle allowed_at(const dram_state *s, const bank *b))
{
    enum { BANK_BITS = 6, WAIT_SHIFT = 44 };
    const uint64_t below_wait = hd_low_bits(WAIT_SHIFT);
    uint64_t best = UINT64_MAX, oldest = UINT64_MAX;
    bus->is_planned = true;
    bus->at = HD_NEVER;
    if (!bus->banks)
        return;
    HD_EACH_BIT(index, bus->banks) {
        const bank *b = &s->banks[index];
        uint64_t rank = ((b->choice_arrived - now - 1) << BANK_BITS | index) & below_wait;
        oldest = hd_min(oldest, rank);
        best = hd_min(best, (hd_max(allowed_at(s, b), now) - now) << WAIT_SHIFT | rank);
    }
    bus->bank = &s->banks[oldest % hd_bit(BANK_BITS)];
    if (!is_overdue(s, bus->bank->choice))
        bus->bank = &s->banks[best % hd_bit(BANK_BITS)];
    bus->at = hd_max(allowed_at(s, bus->bank), now);
}

static hd_cycle next_column_at(dram_state *s, hd_cycle now)
{
    if (!s->columns.is_planned)
        plan(s, &s->columns, now, column_allowed_at);
    bool is_held =
        s->columns.at <= now && !s->columns.bank->choice_writes && !hd_can_send(&s->response);
    return is_held ? HD_NEVER : s->columns.at;
}

static hd_cycle next_row_at(dram_state *s, hd_cycle now)
{
    if (!s->rows.is_planned)
        plan(s, &s->rows, now, row_allowed_at);
    return s->rows.at;
}

/* An idle channel never wakes. Of the refreshes that it slept through, the first closed its rows,
 * and the last may still hold its banks. */
static void catch_up_with_refreshes(dram_state *s, hd_cycle now)
{
    if (now < s->refresh_at)
        return;
    refresh(s);
    if (now >= s->refresh_at) {
        s->refresh_at = now - now % s->param.t_refi;
        refresh(s);
    }
}

static HD_CLONED_WHOLE hd_cycle dram_tick(void *self, hd_cycle now)
{
    dram_state *s = self;
    catch_up_with_refreshes(s, now);
    const hd_packet *packet = hd_peek(&s->request);
    if (packet && hd_pool_has_room(&s->pool)) {
        accept(s, packet, now);
        hd_take(&s->request);
    }
    if (next_column_at(s, now) <= now)
        give_column_command(s, s->columns.bank, now);
    if (next_row_at(s, now) <= now)
        give_row_command(s, s->rows.bank, now);

    /* A new plan may have put a write that is ready in place of a read that was held. */
    hd_cycle wake = hd_min(hd_max(next_column_at(s, now), now + 1), next_row_at(s, now));
    if (hd_pool_has_room(&s->pool))
        wake = hd_min(wake, hd_again(&s->request, now + 1));
    return hd_pool_in_use(&s->pool) ? hd_min(wake, s->refresh_at) : wake;
}

/* The second step fetches all of a busy queue: which requests the scheduler will walk is not known.
 */
static void dram_warm(const void *self, hd_warming_step step)
{
    enum { MOST = 128 /* requests */ };
    const dram_state *s = self;
    if (step == HD_FIRST_STEP) {
        hd_prefetch_bytes(&s->group_at, sizeof *s - offsetof(dram_state, group_at));
        hd_pool_prefetch(&s->pool);
    }
    if (!hd_pool_in_use(&s->pool))
        return;
    if (step == HD_FIRST_STEP) {
        hd_prefetch_bytes(s->banks, bank_count(s) * sizeof *s->banks);
        hd_prefetch_bytes(s->requests + 1, hd_min(s->pool.issued, MOST) * sizeof *s->requests);
        return;
    }
    HD_EACH_BIT(index, s->turn == READS ? s->columns.banks : 0)
        foresee_storage(s, &s->requests[s->banks[index].choice].header);
}

static void dram_foresee(const void *self, const hd_in *in, const hd_forecast *forecast)
{
    (void)in;
    for (size_t i = 0; forecast->step == HD_FIRST_STEP && i < forecast->count; i++)
        foresee_request(self, forecast->entries[i].message);
}

static bool dram_settle(void *self, hd_cycle now)
{
    dram_state *s = self;
    s->count.refreshes = s->param.t_refi && now ? (now - 1) / s->param.t_refi : 0;
    return true;
}

void hd_dram_patch(hd_component *dram, const hd_patch *patch)
{
    hd_patch_writes(&((dram_state *)dram)->request, patch);
}

void hd_dram_publish(hd_component *dram, hd_range span)
{
    const dram_state *s = (dram_state *)dram;
    hd_publish_writes(&s->request, s->setup.storage, span);
}

bool hd_dram_has_stored_all(const hd_component *dram)
{
    return !hd_in_count(&((const dram_state *)dram)->request);
}

static hd_cycle read_commands(void *self, hd_cycle now, void *values, size_t parts)
{
    (void)parts;
    const dram_state *s = self;
    hd_cycle change = HD_NEVER;
    struct {
        DRAM_PROBES(HD_FIELD)
    } v;
    memset(&v, 0xFF, sizeof v); /* HD_NO_VALUE */
    if (hd_pending(s->row_given.ends, now, &change)) {
        v.row_command = s->row_given.kind;
        v.row_bank = s->row_given.bank;
        v.row_id = s->row_given.id ? s->row_given.id : HD_NO_VALUE;
    }
    if (hd_pending(s->column_given.ends, now, &change)) {
        v.column_command = s->column_given.kind;
        v.column_bank = s->column_given.bank;
        v.column_id = s->column_given.id ? s->column_given.id : HD_NO_VALUE;
    }
    v.queue = hd_pool_in_use(&s->pool);
    memcpy(values, &v, sizeof v);
    return change;
}

static hd_cycle read_banks(void *self, hd_cycle now, void *values, size_t parts)
{
    dram_state *s = self;
    catch_up_with_refreshes(s, now);
    hd_cycle change = s->refresh_at;
    struct {
        BANK_PROBES(HD_FIELD)
    } *v = values;
    for (const bank *b = s->banks; b != s->banks + parts; b++, v++) {
        v->row = b->open_row == NO_ROW ? HD_NO_VALUE : b->open_row;
        if (hd_pending(s->refreshed_at, now, &change))
            v->state = REFRESHING;
        else if (b->open_row == NO_ROW)
            v->state = hd_pending(b->activate_at, now, &change) ? PRECHARGING : IDLE;
        else
            v->state = hd_pending(b->column_at, now, &change) ? ACTIVATING : ACTIVE;
    }
    return change;
}

static size_t count_banks(const void *self)
{
    return bank_count(self);
}

static const hd_probe_set dram_probes[] = {
    {HD_PROBES(DRAM_PROBES), .read = read_commands},
    {HD_PROBES(BANK_PROBES), .read = read_banks, .part = "bank", .count_parts = count_banks},
    {0},
};

const hd_class hd_dram = {
    .name = "dram",
    .help = "DRAM channels; cycles are those of clock.dram",
    .size = sizeof(dram_state),
    .params = HD_PARAMS(dram_state, param, DRAM_PARAMS),
    .counters = HD_COUNTERS(dram_state, count, DRAM_COUNTERS),
    .ports =
        HD_PORTS(HD_IN(dram_state, request, hd_packet), HD_OUT(dram_state, response, hd_packet)),
    .probes = dram_probes,
    .init = dram_init,
    .tick = dram_tick,
    .may_trail = true,
    .warm = dram_warm,
    .foresee = dram_foresee,
    .settle = dram_settle,
};
