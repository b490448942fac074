/* Lays out a warp's registers, the constants and the uniform rows, and writes the operations.
 * Each slot is one scoreboard entry, so whatever shares storage also shares an entry. */
#include "isa/lower/lower.h"
#include "isa/run/block.h"

#include <stdlib.h>

enum {
    FIRST_ENTRY = HD_NO_RESULT + 1,
    MAX_PREDICATES = 16000, /* a guard's offset has 16 bits */
    MAX_ROWS = 16000,
    MAX_BANK_BYTES = 1 << 28,
};

typedef struct {
    hd_lowering *l;
    hd_instruction *ops;
    uint32_t offsets[HD_FILES], entries[HD_FILES]; /* of each file's first slot */
    hd_names places;                               /* of the constants and uniforms so far */
    HD_LIST(hd_value) constants;
    HD_LIST(hd_uniform_row) uniforms;
    uint32_t constant_bytes, block_bytes;
    uint8_t *copies;
    hd_emitted *emitted;
    uint32_t position; /* of the node at hand */
    uint32_t count;    /* of operations so far */
    uint16_t awaited;  /* an entry that the next operation must wait for, or HD_NO_SOURCE */
    int imbalance;     /* recent work for the integer unit, less that for the FP32 unit */
} emitter;

static void *keep(hd_lowering *l, size_t count, size_t size)
{
    void *memory = hd_arena_alloc(&l->ptx->arena, count, size);
    hd_lower_allocated(l, memory != NULL);
    return memory;
}

/* A function's slots lie above those of all its callers. Those that can call each other all start
 * at the same slot, and a call among them saves the caller's. */
static void stack_slots(const hd_lowering *l, hd_file file, uint32_t *total)
{
    for (size_t first = 0, end = 0; first < l->routines.count; first = end) {
        uint32_t cycle = l->routines.items[l->callers_first[first]]->cycle;
        uint64_t base = file == HD_ROWS32 ? l->fixed_slots : 0, top = 0;
        for (; end < l->routines.count && l->routines.items[l->callers_first[end]]->cycle == cycle;
             end++) {
            const hd_routine *member = l->routines.items[l->callers_first[end]];
            base = hd_max(base, member->first_slots[file]);
            top = hd_max(top, member->slot_counts[file]);
        }
        top = hd_min(top + base, UINT32_MAX);
        *total = (uint32_t)hd_max(*total, top);
        for (size_t i = first; i < end; i++) {
            hd_routine *member = l->routines.items[l->callers_first[i]];
            member->first_slots[file] = (uint32_t)base;
            for (size_t k = 0; k < member->callees.count; k++) {
                hd_routine *callee = l->routines.items[member->callees.items[k]];
                if (callee->cycle != cycle)
                    callee->first_slots[file] = (uint32_t)hd_max(callee->first_slots[file], top);
            }
        }
    }
}

static void lay_out_warp(emitter *e)
{
    hd_lowering *l = e->l;
    uint32_t bytes = sizeof(hd_warp_state), entries = FIRST_ENTRY;
    for (hd_file file = 0; file < HD_FILES; file++) {
        uint32_t count = 0, limit = file == HD_PREDICATES ? MAX_PREDICATES : MAX_ROWS;
        stack_slots(l, file, &count);
        if (count > limit)
            hd_lower_fail(l, HD_ERROR_INPUT, l->routines.items[0]->function->place,
                          "the kernel has more than %u live registers of one width", limit);
        e->offsets[file] = bytes;
        e->entries[file] = entries;
        bytes = (uint32_t)hd_round_up(bytes + count * hd_slot_bytes(file), alignof(hd_row32));
        entries += count;
    }
    l->program->warp_bytes = bytes;
    l->program->base.scoreboard_entries = entries;
}

static uint32_t bank_bytes(hd_file file)
{
    return (uint32_t)hd_round_up(hd_slot_bytes(file), alignof(hd_row32));
}

/* A constant's or uniform's place, made on first use. */
static hd_operand place_of(emitter *e, hd_value value)
{
    const uint64_t key[2] = {value.bits, (uint64_t)value.kind << 8 | value.file};
    hd_name *entry = hd_names_add(&e->places, &e->l->scratch, (const char *)key, sizeof key);
    if (!hd_lower_allocated(e->l, entry != NULL) || !entry)
        return 0;
    if (entry->value)
        return (hd_operand)(uintptr_t)entry->value;
    hd_file file = (hd_file)value.file;
    bool is_constant = value.kind == HD_CONSTANT;
    uint32_t *used = is_constant ? &e->constant_bytes : &e->block_bytes;
    hd_operand operand = *used | (is_constant ? HD_BANK_KERNEL : HD_BANK_BLOCK);
    hd_lower_allocated(
        e->l, is_constant
                  ? hd_list_push(&e->constants, value)
                  : hd_list_push(&e->uniforms, (hd_uniform_row){value.uniform, file, *used}));
    if ((*used += bank_bytes(file)) > MAX_BANK_BYTES)
        hd_lower_fail(e->l, HD_ERROR_INPUT, e->l->statement->place,
                      "the kernel has over a million different constants");
    entry->value = (void *)(uintptr_t)operand;
    return operand;
}

static bool is_register(const hd_value *value)
{
    return value->kind == HD_VIRTUAL || value->kind == HD_FIXED;
}

static uint32_t slot_of(const hd_routine *r, const hd_value *value)
{
    return value->kind == HD_FIXED ? (uint32_t)value->bits
                                   : r->first_slots[value->file] + r->slots[value->bits];
}

static uint32_t offset_of(const emitter *e, hd_file file, uint32_t slot)
{
    return e->offsets[file] + slot * (uint32_t)hd_slot_bytes(file);
}

static hd_operand operand_of(emitter *e, const hd_routine *r, const hd_value *value)
{
    hd_operand operand = is_register(value) ? offset_of(e, (hd_file)value->file, slot_of(r, value))
                                            : place_of(e, *value);
    return value->negated ? operand | HD_NEGATED : operand;
}

/* Lists the entries that the node reads or writes: `room` of them in place, and any others apart.
 */
static const uint16_t *list_entries(emitter *e, const hd_routine *r, hd_node *node, bool written,
                                    uint16_t *in_place, size_t room)
{
    uint16_t entries[HD_NODE_VALUES + 1] = {e->awaited};
    size_t count = !written && e->awaited != HD_NO_SOURCE;
    const uint64_t all = hd_low_bits(node->value_count) | hd_bit(HD_MAX_OPERANDS);
    HD_EACH_BIT(k, written ? node->results : all & ~node->results) {
        const hd_value *value = hd_value_at(node, (unsigned)k);
        if (!is_register(value))
            continue;
        if (written && node->role >= HD_ROLE_PURE && !r->uses[value->bits].reads)
            continue; /* it cannot be late, and nothing waits for it */
        entries[count] = (uint16_t)(e->entries[value->file] + slot_of(r, value));
        size_t same = 0;
        while (entries[same] != entries[count])
            same++;
        count += same == count;
    }
    memcpy(in_place, entries, hd_min(count, room) * sizeof *entries);
    uint16_t *more = count > room ? keep(e->l, count - room + 1, sizeof *more) : NULL;
    return more ? memcpy(more, entries + room, (count - room) * sizeof *more) : NULL;
}

static const hd_instruction *op_at(const emitter *e, const hd_routine *r, uint32_t block)
{
    return &e->ops[r->nodes.items[r->blocks[block].first].index];
}

static const hd_targets *list_targets(emitter *e, const hd_routine *r, const hd_node *node)
{
    hd_lowering *l = e->l;
    hd_targets *targets = keep(l, 1, sizeof *targets + node->target_count * sizeof(hd_target));
    if (!targets)
        return NULL;
    targets->count = node->target_count;
    for (uint32_t i = 0; i < node->target_count; i++) {
        uint32_t target = node->targets[i];
        if (node->flow == HD_BRANCHES) {
            targets->items[i] = (hd_target){i, op_at(e, r, target)};
            continue;
        }
        const hd_routine *callee = l->routines.items[l->routine_numbers[target] - 1];
        targets->items[i] =
            (hd_target){HD_CODE_BASE + (uint64_t)target * HD_CODE_STRIDE, op_at(e, callee, 0)};
        targets->saves |= callee->cycle == r->cycle;
    }
    for (hd_file file = 0; file < HD_FILES; file++)
        targets->saved[file] =
            (hd_slots){offset_of(e, file, r->first_slots[file]), r->slot_counts[file]};
    return targets;
}

static void emit_flow(emitter *e, const hd_routine *r, const hd_node *node, hd_instruction *op)
{
    if (node->rejoin != HD_NOWHERE && node->flow == HD_BRANCHES)
        op->offset = op_at(e, r, node->rejoin) - op;
    if (node->flow == HD_CALLS || node->is_indexed) {
        const hd_targets *targets = op->detail = list_targets(e, r, node);
        op->base.drains = targets && targets->saves;
    } else if (node->flow == HD_BRANCHES) {
        op->detail = op_at(e, r, node->targets[0]);
    }
}

bool hd_refine(const hd_node *node, hd_instruction *op)
{
    hd_decoding decoding = {.op = op};
    for (unsigned k = 0; k < node->value_count; k++) {
        if (node->values[k].kind == HD_CONSTANT) {
            decoding.constants |= 1U << k;
            decoding.value[k] = node->values[k].bits;
        }
    }
    return node->form->refine(&decoding);
}

static void copy_cost(hd_op *to, const hd_op *from)
{
    to->cost = from->cost;
    to->count = from->count;
    to->chain = from->chain;
    to->extra_passes = from->extra_passes;
}

static hd_op *emit_node(emitter *e, const hd_routine *r, hd_node *node)
{
    hd_instruction *op = &e->ops[e->count];
    hd_op *base = &op->base;
    e->l->statement = node->statement;
    *op = node->op;
    op->origin = node->statement->origin.line ? &node->statement->origin : NULL;
    for (unsigned k = 0; k < node->value_count; k++)
        if (node->values[k].kind)
            op->operands[k] = operand_of(e, r, &node->values[k]);
    op->guard =
        (uint16_t)(node->guard.kind ? operand_of(e, r, &node->guard) : offsetof(hd_warp, active));
    op->guard_negated = node->guard.negated;
    base->instructions = (uint8_t)(op->counted + op->folded - node->counts_only_lanes);
    e->copies[e->count] = node->copy;
    e->emitted[e->count] = (hd_emitted){node, e->position};
    base->index = e->count++;
    base->result = HD_NO_RESULT;
    base->more_sources = list_entries(e, r, node, false, base->sources, HD_COUNT(base->sources));
    base->more_results = list_entries(e, r, node, true, &base->result, 1);
    base->has_more = base->more_sources || base->more_results;
    emit_flow(e, r, node, op);
    if (node->form->refine && !hd_refine(node, op))
        hd_unsupported(e->l);
    if (node->is_priced)
        copy_cost(base, &node->op.base);
    e->awaited =
        node->role == HD_ROLE_SUBROUTINE && !e->l->ptx->is_literal ? base->result : HD_NO_SOURCE;
    return base;
}

/* IMAD's one constant is its factor of 1, so it adds only registers. */
static bool can_be_imad(const hd_lowering *l, const hd_node *node)
{
    enum { FIRST_WITH_VIADD = 90 };
    switch (node->role) {
    case HD_ROLE_ADD:
    case HD_ROLE_SUBTRACT:
        return hd_machine_of(l) >= FIRST_WITH_VIADD || node->values[0].file == HD_ROWS64 ||
               (is_register(&node->values[1]) &&
                (node->value_count < 3 || is_register(&node->values[2])));
    case HD_ROLE_COPY:
        return node->values[0].file != HD_PREDICATES;
    case HD_ROLE_SHIFT_LEFT:
        return node->values[2].kind == HD_CONSTANT;
    default:
        return false;
    }
}

/* An addition, a move or a shift by a constant can also be an IMAD, on the FP32 unit, and ptxas
 * uses that to keep both units equally busy. */
static void balance_units(emitter *e, const hd_node *node, hd_op *op)
{
    enum { PASS = 2, MEMORY = 8 * PASS, FIRST_WITH_TWO_FP32_UNITS = 86 };
    if (can_be_imad(e->l, node) && !node->bundle && e->imbalance > PASS)
        op->cost = HD_COST_INT_MUL;
    const bool is_halved =
        op->cost == HD_COST_FP32 && hd_machine_of(e->l) >= FIRST_WITH_TWO_FP32_UNITS;
    const int work = (op->count + op->extra_passes) * (is_halved ? PASS / 2 : PASS);
    if (op->cost == HD_COST_INT && e->imbalance < MEMORY)
        e->imbalance += work;
    else if ((op->cost == HD_COST_INT_MUL || op->cost == HD_COST_FP32) && e->imbalance > -MEMORY)
        e->imbalance -= work;
}

/* A guard takes 13 cycles to reach its instruction. For a branch, the SM sees to that. */
static void add_overheads(const hd_node *first, const hd_node *last, hd_op *op)
{
    enum { GUARD_CHAIN = 2 };
    for (const hd_node *node = first; node <= last; node++) {
        const uint8_t slots =
            node->flow == HD_LEAVES ? 0 : node->extra_slots; /* none outlasts its warp */
        op->count += slots;
        op->extra_passes = (int8_t)(op->extra_passes - slots);
        if (node->steers & HD_STEERS_OTHERS && op->cost == HD_COST_INT)
            op->chain += GUARD_CHAIN;
    }
}

static bool has_leader(const hd_node *node)
{
    return node->bundle == HD_FUSED || node->bundle == HD_MERGED;
}

static hd_op *emit_bundle(emitter *e, const hd_routine *r, hd_node *first)
{
    hd_node *leader = hd_scratch(e->l, 1, sizeof *leader);
    if (leader)
        *leader = hd_take_leader(e->l, first);
    if (!leader || e->l->failed)
        return &first->op.base;
    hd_op *op = emit_node(e, r, leader);
    for (hd_node *node = first; node <= first + first->followers; node++, e->position++) {
        const hd_op *part = emit_node(e, r, node);
        if (node->sets_cost)
            copy_cost(op, part);
    }
    return op;
}

static bool needs_test(const hd_node *node)
{
    return node->skipped_slots > 1 && node->guard.kind;
}

static hd_op *emit_skip(emitter *e, const hd_routine *r, hd_node *node)
{
    hd_op *test = NULL;
    hd_node *before = needs_test(node) ? hd_scratch(e->l, 1, sizeof *before) : NULL;
    if (before) {
        *before = *node;
        hd_change_form(e->l, before, "<test>");
        before->flow = HD_FALLS_THROUGH;
        test = emit_node(e, r, before);
        node->op.counted = node->op.folded = 0;
    }
    hd_op *skip = emit_node(e, r, node);
    skip->count = (uint8_t)(node->skipped_slots - (test != NULL));
    skip->extra_passes = (int8_t)(1 - skip->count);
    return test ? test : skip;
}

static void emit_routine(emitter *e, hd_routine *r)
{
    e->l->routine = r;
    for (size_t i = 0; i < r->nodes.count && !e->l->failed; i++) {
        hd_node *node = &r->nodes.items[i];
        e->position = (uint32_t)i;
        hd_op *op = (has_leader(node)      ? emit_bundle
                     : node->skipped_slots ? emit_skip
                                           : emit_node)(e, r, node);
        if (!e->l->ptx->is_literal)
            balance_units(e, node, op);
        i += has_leader(node) ? node->followers : 0;
        add_overheads(node, &r->nodes.items[i], op);
    }
    for (uint32_t b = 0; b < r->block_count && !e->l->failed; b++) {
        const uint32_t first = op_at(e, r, b)->base.index,
                       end = b + 1 < r->block_count ? op_at(e, r, b + 1)->base.index : e->count;
        hd_form_batches(r, &e->ops[first], &e->emitted[first], end - first);
    }
}

static void emit_banks(emitter *e)
{
    hd_program *program = e->l->program;
    hd_uniform_row *uniforms = keep(e->l, e->uniforms.count, sizeof *uniforms);
    char *constants = program->constants = keep(e->l, e->constant_bytes, 1);
    if (!uniforms || !constants)
        return;
    for (size_t i = 0; i < e->constants.count; i++) {
        hd_value value = e->constants.items[i];
        hd_fill_slot(constants, (hd_file)value.file, value.bits);
        constants += bank_bytes((hd_file)value.file);
    }
    for (size_t i = 0; i < e->uniforms.count; i++)
        uniforms[i] = e->uniforms.items[i];
    program->uniforms = uniforms;
    program->uniform_count = (uint32_t)e->uniforms.count;
    program->shared_offset = e->block_bytes;
}

static uint32_t number_nodes(const hd_lowering *l)
{
    uint32_t count = 0;
    for (size_t i = 0; i < l->routines.count; i++) {
        const hd_routine *r = l->routines.items[i];
        for (hd_node *node = r->nodes.items; node < r->nodes.items + r->nodes.count; node++) {
            node->index = count;
            count += 1U + has_leader(node) + needs_test(node);
        }
    }
    return count;
}

void hd_emit(hd_lowering *l)
{
    emitter e = {.l = l, .block_bytes = sizeof(hd_block)};
    lay_out_warp(&e);
    l->program->op_count = number_nodes(l);
    e.ops = keep(l, l->program->op_count, sizeof *e.ops);
    l->program->copies = e.copies = keep(l, l->program->op_count, 1);
    e.emitted = hd_scratch(l, l->program->op_count, sizeof *e.emitted);
    if (!e.ops || !e.copies || !e.emitted)
        return;
    for (size_t i = 0; i < l->routines.count; i++)
        emit_routine(&e, l->routines.items[i]);
    emit_banks(&e);
    const hd_routine *kernel = l->routines.items[0];
    l->program->entry = e.ops;
    l->program->exit = kernel->exit == HD_NOWHERE ? NULL : op_at(&e, kernel, kernel->exit);
    free(e.constants.items);
    free(e.uniforms.items);
}
