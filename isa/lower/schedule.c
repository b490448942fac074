/* Orders each stretch by list scheduling: next comes what can issue soonest, and among those what
 * the longest chain of latencies hangs on. So loads rise, as far as registers allow. */
#include "isa/lower/stretch.h"

/* What an assembler assumes, whatever the SM's parameters are. */
enum { SHARED_LATENCY = 24, MEMORY_LATENCY = 300, GUARD_LATENCY = 13, INTERVAL = 2 };
static const uint8_t latencies[HD_COSTS] = {
    [HD_COST_TENSOR] = 18, [HD_COST_SHUFFLE] = SHARED_LATENCY,
    [HD_COST_INT] = 4,     [HD_COST_INT_MUL] = 4,
    [HD_COST_FP16] = 6,    [HD_COST_FP32] = 4,
    [HD_COST_FP64] = 8,    [HD_COST_SFU] = 18,
    [HD_COST_CONVERT] = 8, [HD_COST_POPC] = 8,
    [HD_COST_SPECIAL] = 24};

typedef struct {
    uint32_t latency, height, ready_at;
    uint32_t rises_at; /* before this, it overtakes nothing */
    uint8_t cost, count, passes;
    bool is_far, leads_far; /* a load from device memory; and that, or what one needs */
    /* In words of registers: those that it starts, that end with it if all goes on in the text's
     * order, and that nothing else still needs. */
    int32_t starts, ends, frees;
} entry;

typedef struct {
    hd_stretch stretch;
    const hd_interval *intervals;
    int32_t live, budget;
    int32_t reserved; /* words for the loads from device memory that are left */
    uint32_t now, free_at[HD_COSTS];
    entry entries[HD_MAX_ITEMS];
    uint8_t left[HD_MAX_ITEMS]; /* in the text's order */
    uint32_t left_count;
} scheduler;

static uint32_t latency_of(const hd_node *node)
{
    if (node->role != HD_ROLE_ACCESS && node->op.base.cost == HD_COST_MEMORY)
        return MEMORY_LATENCY;
    if (node->role != HD_ROLE_ACCESS)
        return (uint32_t)hd_max((uint64_t)latencies[node->op.base.cost] * node->op.base.chain,
                                node->steers ? GUARD_LATENCY : 0);
    const hd_space space = node->op.choice[HD_ACCESS_SPACE];
    return space == HD_SHARED || space == HD_CONST ? SHARED_LATENCY : MEMORY_LATENCY;
}

static void find_heights(scheduler *s)
{
    const hd_node *nodes = s->stretch.routine->nodes.items;
    for (uint32_t i = s->stretch.item_count; i-- > 0;) {
        const hd_item *item = &s->stretch.items[i];
        const hd_op *op = &hd_leading_node(&nodes[item->first])->op.base;
        entry *e = &s->entries[i];
        *e = (entry){.cost = op->cost,
                     .count = op->count,
                     .passes = (uint8_t)(op->count + op->extra_passes)};
        for (const hd_node *node = &nodes[item->first]; node < &nodes[item->end]; node++)
            if (node->results)
                e->latency = (uint32_t)hd_max(e->latency, latency_of(node));
        e->height = e->latency;
        e->leads_far = e->is_far = op->cost == HD_COST_MEMORY && e->latency == MEMORY_LATENCY;
        HD_EACH_ITEM(later, item->later)
        e->leads_far |= s->entries[later].leads_far;
        HD_EACH_ITEM(later, item->later)
        e->height =
            (uint32_t)hd_max(e->height, s->entries[later].height +
                                            (hd_has_item(&item->readers, later) ? e->latency : 1));
        s->left[i] = (uint8_t)i;
    }
    s->left_count = s->stretch.item_count;
}

/* A load rises only as far as the longest chain needs it to. One that is needed after other loads
 * have followed each other goes beside the last of them, and saves its register until then. */
static void hold_slack_loads(scheduler *s)
{
    enum { MARGIN = MEMORY_LATENCY / 2 };
    const entry *end = s->entries + s->stretch.item_count;
    uint32_t longest = 0;
    for (const entry *e = s->entries; e < end; e++)
        longest = (uint32_t)hd_max(longest, e->height);
    for (entry *e = s->entries; e < end; e++)
        if (e->is_far && longest > e->height + MARGIN)
            e->rises_at = longest - e->height - MARGIN;
}

/* ---- Registers ---- */

static bool ends_here(const scheduler *s, const hd_local *local)
{
    const hd_stretch *stretch = &s->stretch;
    return s->intervals[local->number].end < 2 * stretch->items[stretch->item_count - 1].end;
}

/* Adds `sign` times the register to what its last remaining item ends, and perhaps frees. */
static void book_end(scheduler *s, const hd_local *local, int32_t sign)
{
    const uint64_t *words = local->mentions.words;
    unsigned top = HD_ITEM_WORDS;
    while (top && !words[top - 1])
        top--;
    if (!top)
        return;
    bool is_alone = !(words[top - 1] & (words[top - 1] - 1));
    for (unsigned i = 0; i + 1 < top; i++)
        is_alone &= !words[i];
    entry *last = &s->entries[64 * top - 1 - (unsigned)__builtin_clzll(words[top - 1])];
    const int32_t width = sign * (int32_t)s->intervals[local->number].words;
    last->ends += width;
    last->frees += is_alone ? width : 0;
}

static void book_registers(scheduler *s)
{
    const hd_stretch *stretch = &s->stretch;
    for (const hd_local *local = stretch->locals; local < stretch->locals + stretch->local_count;
         local++) {
        const hd_interval *in = &s->intervals[local->number];
        int32_t unbooked = in->start > 2 * stretch->items[0].first ? (int32_t)in->words : 0;
        HD_EACH_ITEM(item, local->mentions)
        {
            s->entries[item].starts += unbooked;
            unbooked = 0;
        }
        if (ends_here(s, local))
            book_end(s, local, 1);
    }
    s->reserved = 0;
    for (const entry *e = s->entries; e < s->entries + stretch->item_count; e++)
        s->reserved += e->is_far ? e->starts : 0;
}

static void release_registers(scheduler *s, uint32_t item)
{
    hd_stretch *stretch = &s->stretch;
    s->live += s->entries[item].starts - s->entries[item].frees;
    s->reserved -= s->entries[item].is_far ? s->entries[item].starts : 0;
    for (uint32_t i = stretch->items[item].first; i < stretch->items[item].end; i++) {
        const hd_node *node = &stretch->routine->nodes.items[i];
        HD_EACH_BIT(k, node->registers) {
            hd_local *local = &stretch->locals[stretch->local_numbers[hd_register_at(node, k)]];
            if (!ends_here(s, local))
                continue;
            book_end(s, local, -1);
            local->mentions.words[item / 64] &= ~hd_bit(item % 64);
            book_end(s, local, 1);
        }
    }
}

/* ---- Choosing ---- */

static uint32_t start_of(const scheduler *s, const entry *e)
{
    return (uint32_t)hd_max(hd_max(s->now, e->ready_at), s->free_at[e->cost]);
}

/* An item may overtake others only if they, too, then stay within the budget. Loads from device
 * memory have the first call on that. */
static uint32_t choose(const scheduler *s)
{
    uint32_t best = 0, best_start = UINT32_MAX, best_height = 0;
    int32_t live = s->live, peak = live;
    for (uint32_t i = 0; i < s->left_count; i++) {
        const entry *e = &s->entries[s->left[i]];
        const int32_t growth = e->starts - e->frees;
        if (!s->stretch.items[s->left[i]].awaited &&
            (!i || growth <= 0 || peak + growth + (e->leads_far ? 0 : s->reserved) <= s->budget)) {
            const uint32_t start = (uint32_t)hd_max(start_of(s, e), i ? e->rises_at : 0);
            if (start < best_start || (start == best_start && e->height > best_height)) {
                best = i;
                best_start = start;
                best_height = e->height;
            }
        }
        live += e->starts - e->ends;
        peak = live > peak ? live : peak;
    }
    return best;
}

static uint32_t take_next(scheduler *s)
{
    const uint32_t place = choose(s), item = s->left[place];
    memmove(&s->left[place], &s->left[place + 1], --s->left_count - place);
    const entry *e = &s->entries[item];
    const uint32_t start = start_of(s, e);
    s->now = start + e->count;
    s->free_at[e->cost] = start + (uint32_t)e->passes * INTERVAL;
    const hd_item *taken = &s->stretch.items[item];
    HD_EACH_ITEM(later, taken->later)
    {
        s->stretch.items[later].awaited--;
        if (hd_has_item(&taken->readers, later))
            s->entries[later].ready_at =
                (uint32_t)hd_max(s->entries[later].ready_at, start + e->latency);
    }
    release_registers(s, item);
    return item;
}

static void schedule_stretch(scheduler *s, uint32_t *ranks)
{
    hd_node *nodes = s->stretch.routine->nodes.items;
    uint32_t rank = s->stretch.items[0].first, block = nodes[rank].block;
    find_heights(s);
    hold_slack_loads(s);
    book_registers(s);
    s->now = 0;
    memset(s->free_at, 0, sizeof s->free_at);
    while (s->left_count) {
        const hd_item *item = &s->stretch.items[take_next(s)];
        const bool skips = nodes[item->first].bundle == HD_SKIPPED;
        for (uint32_t i = item->first; i < item->end; i++) {
            ranks[i] = rank++;
            nodes[i].block = skips ? nodes[i].block : block;
        }
        block = skips ? nodes[item->first].rejoin : block;
    }
}

/* The words that are live before each node. */
static const int32_t *find_pressures(hd_lowering *l, const hd_interval *intervals, int32_t *most)
{
    const hd_routine *r = l->routine;
    int32_t *live = hd_scratch(l, r->nodes.count + 1, sizeof *live);
    if (l->failed)
        return NULL;
    for (const hd_interval *in = intervals; in < intervals + r->virtual_count; in++) {
        live[(in->start + 1) / 2] += (int32_t)in->words;
        live[in->end / 2 + 1] -= (int32_t)in->words;
    }
    for (size_t i = 0; i < r->nodes.count; i++) {
        *most = live[i] > *most ? live[i] : *most;
        live[i + 1] += live[i];
    }
    return live;
}

void hd_schedule(hd_lowering *l)
{
    hd_routine *r = l->routine;
    if (!l->scheduler)
        l->scheduler = hd_scratch(l, 1, sizeof(scheduler));
    scheduler *s = l->scheduler;
    uint32_t *ranks = hd_new_ranks(l),
             *local_numbers = hd_scratch(l, r->virtual_count, sizeof *local_numbers);
    const hd_interval *intervals = hd_find_intervals(l);
    int32_t most = 0;
    const int32_t *live = find_pressures(l, intervals, &most);
    if (l->failed)
        return;
    s->stretch.routine = r;
    s->stretch.local_numbers = local_numbers;
    s->intervals = intervals;
    r->budget = hd_register_budget(l, (uint32_t)most);
    s->budget = (int32_t)r->budget;
    for (uint32_t at = 0; at < r->nodes.count;) {
        hd_find_stretch(&s->stretch, at);
        const uint32_t count = s->stretch.item_count;
        s->live = live[at];
        if (count > 1)
            schedule_stretch(s, ranks);
        at = count ? s->stretch.items[count - 1].end : at + 1;
    }
    hd_rearrange(l, ranks);
}
