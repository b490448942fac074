/* Gives each virtual register a slot, by a linear scan over live intervals.
 *
 * Liveness is that of one thread. That is enough under divergence, because every write is masked
 * by lane. A result may reuse a source's slot. */
#include "isa/lower/lower.h"

typedef struct {
    uint32_t next, position; /* `next` is the same register's next mention, or 0 */
    bool kills;              /* a write that no guard can skip */
} mention;

typedef struct {
    hd_routine *routine;
    mention *mentions;
    uint32_t mention_count;
    hd_interval *intervals;
    /* By block: 1 more than the last register found to be killed in it, or live on entry. */
    uint32_t *killed, *live_in, *work;
} liveness;

static uint32_t words_of(const hd_routine *r, const hd_value *value)
{
    return value->bits < r->half_count && r->is_half[value->bits] ? 1 : value->file;
}

static void add_mention(liveness *v, const hd_node *node, const hd_value *value, uint32_t position)
{
    hd_interval *in = &v->intervals[value->bits];
    uint32_t index = ++v->mention_count;
    /* A temporary is read only under the guard that it was written under. */
    bool is_private = node->is_hoisted ? !node->keeps_old_values : value->bits > v->routine->carry;
    bool kills = position % 2 && (!node->guard.kind || is_private);
    v->mentions[index] = (mention){0, position, kills};
    if (in->first_mention)
        v->mentions[in->last_mention].next = index;
    else
        *in = (hd_interval){.first_mention = index,
                            .start = position,
                            .file = (hd_file)value->file,
                            .words = words_of(v->routine, value)};
    in->last_mention = index;
    in->end = position;
}

static void find_mentions(liveness *v)
{
    for (uint32_t position = 0; position < 2 * v->routine->nodes.count; position++) {
        hd_node *node = &v->routine->nodes.items[position / 2];
        HD_EACH_BIT(k, node->registers & (position % 2 ? node->results : ~node->results))
            add_mention(v, node, hd_value_at(node, (unsigned)k), position);
    }
}

/* Follows a register backward from its reads, until writes that kill it. Returns how many edges
 * that took. */
static uint64_t extend(liveness *v, uint32_t number)
{
    const hd_routine *r = v->routine;
    hd_interval *in = &v->intervals[number];
    uint32_t mark = number + 1, count = 0;
    for (uint32_t m = in->first_mention; m; m = v->mentions[m].next) {
        uint32_t position = v->mentions[m].position, b = r->nodes.items[position / 2].block;
        if (v->mentions[m].kills) {
            v->killed[b] = mark;
        } else if (position % 2 == 0 && v->killed[b] != mark && v->live_in[b] != mark) {
            v->live_in[b] = mark;
            v->work[count++] = b;
        }
    }
    /* It holds no value before its first mention, unless a loop leads back there. */
    uint32_t loop = r->blocks[r->nodes.items[in->start / 2].block].loop_start;
    uint32_t earliest = loop == HD_NOWHERE ? in->start : 2 * r->blocks[loop].first;
    uint64_t steps = 0;
    while (count) {
        const hd_basic_block *block = &r->blocks[v->work[--count]];
        in->start = (uint32_t)hd_min(in->start, hd_max(2 * block->first, earliest));
        for (uint32_t e = block->first_in; e != HD_NOWHERE; e = r->edges.items[e].next_in) {
            uint32_t from = r->edges.items[e].from, end = 2 * r->blocks[from].end - 1;
            in->end = (uint32_t)hd_max(in->end, end);
            steps++;
            if (v->killed[from] != mark && v->live_in[from] != mark && end >= earliest) {
                v->live_in[from] = mark;
                v->work[count++] = from;
            }
        }
    }
    return steps;
}

static void scan(hd_lowering *l, hd_routine *r, hd_interval *intervals)
{
    size_t positions = 2 * r->nodes.count;
    uint32_t *starting = hd_scratch(l, 2 * positions, sizeof *starting);
    uint32_t *free_slots = hd_scratch(l, r->virtual_count, HD_FILES * sizeof *free_slots);
    if (!starting || !free_slots)
        return;
    uint32_t *ending = starting + positions, free_counts[HD_FILES] = {0}, words = 0;
    for (uint32_t i = 0; i < r->virtual_count; i++) {
        hd_interval *in = &intervals[i];
        if (!in->first_mention)
            continue;
        in->next_starting = starting[in->start];
        in->next_ending = ending[in->end];
        starting[in->start] = ending[in->end] = i + 1;
    }
    for (size_t position = 0; position < positions; position++) {
        for (uint32_t i = starting[position]; i; i = intervals[i - 1].next_starting) {
            hd_file file = intervals[i - 1].file;
            r->slots[i - 1] = free_counts[file] ? free_slots[--free_counts[file] * HD_FILES + file]
                                                : r->slot_counts[file]++;
            words += intervals[i - 1].words;
        }
        r->pressure = (uint32_t)hd_max(r->pressure, words);
        for (uint32_t i = ending[position]; i; i = intervals[i - 1].next_ending) {
            hd_file file = intervals[i - 1].file;
            free_slots[free_counts[file]++ * HD_FILES + file] = r->slots[i - 1];
            words -= intervals[i - 1].words;
        }
    }
}

hd_interval *hd_find_intervals(hd_lowering *l)
{
    hd_routine *r = l->routine;
    liveness v = {
        .routine = r,
        .mentions = hd_scratch(l, r->nodes.count * HD_NODE_VALUES + 1, sizeof(mention)),
        .intervals = hd_scratch(l, r->virtual_count, sizeof(hd_interval)),
        .killed = hd_scratch(l, r->block_count, sizeof(uint32_t)),
        .live_in = hd_scratch(l, r->block_count, sizeof(uint32_t)),
        .work = hd_scratch(l, r->block_count, sizeof(uint32_t)),
    };
    if (l->failed)
        return NULL;
    find_mentions(&v);
    for (uint32_t i = 0; i < r->virtual_count; i++)
        if (v.intervals[i].first_mention && !hd_spend(l, extend(&v, i)))
            return NULL;
    return v.intervals;
}

void hd_allocate(hd_lowering *l)
{
    hd_routine *r = l->routine;
    r->slots = hd_scratch(l, r->virtual_count, sizeof *r->slots);
    r->intervals = hd_find_intervals(l);
    if (!l->failed)
        scan(l, r, r->intervals);
}
