/* Divides a basic block into the batches of isa/run/batch.h, and lists the rows that the pipeline
 * should prefetch. This changes neither results nor cycles, only the host's work. */
#include "isa/lower/lower.h"
#include "isa/run/batch.h"
#include "isa/run/paths.h"

enum { ROWS_EACH = HD_COUNT(((hd_op *)NULL)->rows) };

/* Operations that run together. They are numbered within their basic block. */
typedef struct {
    const hd_routine *r;
    hd_instruction *ops;
    const hd_emitted *emitted;
    uint32_t members[HD_LONGEST_BATCH]; /* those that the pipeline sees */
    uint32_t count, end;
} batch;

static uint32_t after(const batch *b, uint32_t index)
{
    return index + 1 + b->ops[index].parts;
}

static bool is_guarded(const hd_instruction *op)
{
    return op->guard != offsetof(hd_warp, active);
}

static bool is_shared_load(const hd_node *node)
{
    return hd_is_plain_load(node) && node->op.choice[HD_ACCESS_SPACE] == HD_SHARED;
}

static bool is_written(const batch *b, hd_operand operand)
{
    for (uint32_t i = b->members[0]; i < b->end; i++)
        HD_EACH_BIT(k, b->emitted[i].node->results)
            if (b->ops[i].operands[k] == operand)
                return true;
    return false;
}

static bool can_join(const batch *b, uint32_t index)
{
    const hd_instruction *op = &b->ops[index];
    if (is_guarded(op) || after(b, index) - b->members[0] > HD_LONGEST_BATCH)
        return false;
    return op->compute ||
           (is_shared_load(b->emitted[index].node) && !is_written(b, op->operands[0]));
}

/* Takes the operations from `first` that make a batch, or else that one alone. */
static void gather(batch *b, uint32_t first, size_t limit)
{
    b->members[0] = b->end = first;
    for (b->count = 0; b->end < limit && can_join(b, b->end); b->end = after(b, b->end))
        b->members[b->count++] = b->end;
    while (b->count && !b->ops[b->members[b->count - 1]].compute) /* the last cannot be a load */
        b->count--;
    b->count = (uint32_t)hd_max(b->count, 1);
    b->end = after(b, b->members[b->count - 1]);
}

/* ---- Rows */

static uint32_t row_operands(const hd_node *node)
{
    uint32_t rows = 0;
    HD_EACH_BIT(k, node->registers & hd_low_bits(HD_MAX_OPERANDS))
        rows |= (uint32_t)(node->values[k].file != HD_PREDICATES) << k;
    return rows;
}

/* Whether it begins with a write in the batch, and ends with a read there. */
static bool is_temporary(const batch *b, const hd_interval *life)
{
    return life->start % 2 && life->start / 2 >= b->emitted[b->members[0]].position &&
           life->end % 2 == 0 && life->end / 2 <= b->emitted[b->end - 1].position;
}

static void move_temporaries(const batch *b)
{
    for (uint32_t i = b->members[0]; i < b->end; i++) {
        const hd_node *node = b->emitted[i].node;
        HD_EACH_BIT(k, row_operands(node))
            if (is_temporary(b, &b->r->intervals[node->values[k].bits]) &&
                b->ops[i].operands[k] + sizeof(hd_row64) <= HD_BATCH_BYTES)
                b->ops[i].operands[k] |= HD_BANK_BATCH;
    }
}

typedef struct {
    int16_t lines[HD_LONGEST_BATCH * ROWS_EACH + 1];
    size_t count, most;
} row_list;

static void add_row(row_list *rows, ptrdiff_t offset)
{
    const int16_t line =
        (int16_t)(offset / HD_HOST_LINE < INT16_MAX ? offset / HD_HOST_LINE : INT16_MAX);
    size_t same = 0;
    for (rows->lines[rows->count] = line; rows->lines[same] != line;)
        same++;
    rows->count += same == rows->count && rows->count < rows->most;
}

static void add_operand(row_list *rows, const batch *b, uint32_t index, uint64_t k)
{
    const hd_operand start = b->ops[index].operands[k];
    for (size_t part = 0;
         start % HD_BANKS == HD_BANK_WARP && part < b->emitted[index].node->values[k].file; part++)
        add_row(rows, (ptrdiff_t)(start + part * sizeof(hd_row32)));
}

static bool announces(const hd_instruction *op)
{
    return op->base.pattern && !op->base.distance;
}

/* Rows are needed in the last step, so the last operations name them all, once. Only a load that
 * shows its banks needs its address sooner. */
static void list_rows(const batch *b)
{
    row_list rows;
    rows.count = 0;
    rows.most = (size_t)b->count * ROWS_EACH;
    for (uint32_t i = b->members[0]; i < b->end; i++)
        HD_EACH_BIT(k, row_operands(b->emitted[i].node))
            add_operand(&rows, b, i, k);
    if (b->emitted[b->members[0]].node->diverges) {
        add_row(&rows, -(ptrdiff_t)sizeof(hd_paths));
        add_row(&rows, (ptrdiff_t)offsetof(hd_paths, inline_joins) - (ptrdiff_t)sizeof(hd_paths));
    }
    for (size_t m = b->count, listed = 0; m--;) {
        hd_instruction *op = &b->ops[b->members[m]];
        size_t own = 0;
        if (announces(op) && row_operands(b->emitted[b->members[m]].node) & 1)
            op->base.rows[own++] = (int16_t)hd_min(op->operands[0] / HD_HOST_LINE, INT16_MAX);
        while (own < ROWS_EACH && listed < rows.count)
            op->base.rows[own++] = rows.lines[listed++];
    }
}

/* ---- Steps */

/* Moving all lanes by whole words changes no conflict. */
static bool meet_banks_alike(const hd_instruction *a, const hd_instruction *b)
{
    const uint32_t size = hd_access_size(a);
    return a->operands[0] == b->operands[0] && size == hd_access_size(b) &&
           ((uint64_t)a->offset - (uint64_t)b->offset) % hd_max(size, sizeof(uint32_t)) == 0;
}

/* The loads that last showed the pipeline each pattern. */
typedef struct {
    const hd_instruction *loads[HD_BANK_PATTERNS];
    unsigned count;
} patterns;

/* Returns whether an earlier load has shown it. */
static bool name_pattern(patterns *shown, hd_instruction *load)
{
    unsigned known = (unsigned)hd_min(shown->count, HD_BANK_PATTERNS), i = 0;
    while (i < known && !meet_banks_alike(shown->loads[i], load))
        i++;
    const bool is_repeated = i < known;
    if (!is_repeated)
        shown->loads[i = shown->count++ % HD_BANK_PATTERNS] = load;
    load->base.pattern = (i + 1) & HD_BANK_PATTERNS;
    return is_repeated;
}

static void defer(patterns *shown, hd_instruction *op)
{
    if (op->compute || name_pattern(shown, op))
        op->base.distance = (uint16_t)((1 + op->parts) * sizeof *op);
    if (op->compute) {
        op->base.step = hd_defer;
        return;
    }
    const hd_completion *halves = op->detail;
    op->base.step = halves->announce;
    op->compute = halves->compute;
}

/* A fused bundle is computed by its parts, and a merged one by its leader. */
static void link_computes(const batch *b)
{
    hd_instruction *previous = &b->ops[b->members[0]];
    for (uint32_t m = 0; m < b->count; m++) {
        hd_instruction *leader = &b->ops[b->members[m]];
        const unsigned parts = leader->compute ? leader->parts : 0;
        for (hd_instruction *op = leader + (parts != 0); op <= leader + parts; previous = op++)
            previous->hop = (uint8_t)(op - previous);
    }
    previous->hop = 1;
}

static void give_steps(const batch *b)
{
    hd_instruction *first = &b->ops[b->members[0]], *last = &b->ops[b->members[b->count - 1]];
    patterns shown = {0};
    link_computes(b);
    for (uint32_t m = 0; m < b->count; m++) {
        hd_instruction *op = &b->ops[b->members[m]];
        first->batch_instructions += op->base.instructions;
        if (op != last)
            defer(&shown, op);
    }
    first->batch_length = last->batch_length = (uint8_t)(b->end - b->members[0]);
    last->base.step = hd_finish_batch;
}

void hd_form_batches(const hd_routine *r, hd_instruction *ops, const hd_emitted *emitted,
                     size_t count)
{
    batch b = {.r = r, .ops = ops, .emitted = emitted};
    while (b.end < count) {
        gather(&b, b.end, count);
        if (ops[b.members[b.count - 1]].compute) {
            move_temporaries(&b);
            give_steps(&b);
        }
        list_rows(&b);
    }
}
