/* wmma becomes what ptxas makes of it: address arithmetic, ordinary loads and stores or ldmatrix,
 * and one or two mma. So fragments have mma's layouts, as on an H200.
 *
 * A fragment is a run of tiles. In a tile, lane 4g + q holds item q of line g; an item is a
 * register's worth of A or B, or two elements of C. A's and B's lines run along k. m8n32k16 is
 * m32n8k16 transposed. */
#include "isa/lower/select.h"

#include <stdio.h>
#include <stdlib.h>

enum { LINES = 8, ITEMS = 4, MAX_REGISTERS = 8, WORD = 4, MAX_LINES = 32 };

typedef struct {
    const char *name;
    unsigned bits;
} element;

/* f16 comes first: it is what wmma.mma's factors are if it names no type for them. */
static const element elements[] = {{"f16", 16}, {"bf16", 16}, {"tf32", 32}, {"f32", 32},
                                   {"s32", 32}, {"f64", 64},  {"s8", 8},    {"u8", 8},
                                   {"s4", 4},   {"u4", 4},    {"b1", 1}};

typedef struct {
    unsigned m, n, k;
    const element *types[4]; /* in the order written */
    unsigned type_count;
} spelling;

typedef struct {
    unsigned bits, per_item; /* of an element, and how many */
    unsigned lines, length;  /* the matrix's, the second in elements */
    bool is_paired;          /* tiles go in pairs, 16 lines at a time, as in mma's A and C */
    unsigned count, written; /* registers; f16's A and B repeat theirs, up to eight */
    hd_value registers[MAX_REGISTERS];
} fragment;

static spelling read_spelling(const hd_lowering *l)
{
    spelling s = {0};
    for (const char *word = l->statement->spelling; (word = strchr(word, '.'));) {
        const size_t length = strcspn(++word, ".");
        if (word[0] == 'm' && word[1] != 'm') {
            char *next = NULL;
            s.m = (unsigned)strtoul(word + 1, &next, 10);
            s.n = (unsigned)strtoul(next + 1, &next, 10);
            s.k = (unsigned)strtoul(next + 1, &next, 10);
        }
        for (const element *e = elements; e < elements + HD_COUNT(elements); e++)
            if (strlen(e->name) == length && !strncmp(e->name, word, length) &&
                s.type_count < HD_COUNT(s.types))
                s.types[s.type_count++] = e;
    }
    return s;
}

static bool is_transposed(const spelling *s)
{
    return s->n > s->m;
}

/* `matrix` is 'a', 'b' or 'c'. */
static fragment shape_of(const spelling *s, char matrix, const element *type)
{
    fragment f = {.bits = type->bits, .is_paired = true};
    if (matrix == 'c') {
        f.per_item = 2;
        f.lines = is_transposed(s) ? s->n : s->m;
        f.length = is_transposed(s) ? s->m : s->n;
    } else {
        f.per_item = (unsigned)hd_div_ceil(32, f.bits);
        f.lines = matrix == 'a' ? s->m : s->n;
        f.length = s->k;
        f.is_paired = (matrix == 'b') == is_transposed(s);
    }
    f.count = f.lines * f.length * f.bits / HD_LANES / (unsigned)hd_max(f.bits, 32);
    f.written = matrix != 'c' && type == elements ? MAX_REGISTERS : f.count;
    return f;
}

static hd_type register_type(const fragment *f)
{
    return f->bits == 64 ? HD_B64 : HD_B32;
}

static void read_registers(hd_lowering *l, fragment *f, const hd_term *term, bool are_results)
{
    const hd_term *terms = hd_elements(l, term, f->written);
    for (unsigned i = 0; terms && i < f->written; i++)
        f->registers[i] = (are_results ? hd_result_value
                                       : hd_source_value)(l, &terms[i], register_type(f), HD_EXACT);
}

/* The value, or a copy of it if writing the first `count` results would change it. */
static hd_value kept_from(hd_lowering *l, hd_value value, const hd_value *results, unsigned count)
{
    for (unsigned i = 0; i < count && value.kind == HD_VIRTUAL; i++) {
        if (results[i].bits == value.bits) {
            const hd_value copy = hd_temporary(l, (hd_file)value.file);
            hd_add_copy(l, copy, value, HD_B32);
            return copy;
        }
    }
    return value;
}

/* ---- wmma.load and wmma.store ---- */

typedef struct {
    hd_lowering *l;
    fragment f;
    hd_access_kind kind;
    hd_location where;
    hd_value stride;
    bool is_across;                /* memory's rows cut across the fragment's lines */
    hd_value addresses[MAX_LINES]; /* by the row that lane 0 is in */
} transfer;

typedef struct {
    unsigned line, element;
} corner;

static unsigned tile_count(const fragment *f)
{
    return f->lines / LINES * (f->length / (ITEMS * f->per_item));
}

static corner corner_of(const fragment *f, unsigned tile)
{
    const unsigned width = ITEMS * f->per_item, along = f->length / width;
    if (f->is_paired)
        return (corner){(tile % 2 + tile / (2 * along) * 2) * LINES, tile / 2 % along * width};
    return (corner){tile / along * LINES, tile % along * width};
}

/* A tile of 16-bit elements is square, and so can be moved as memory has it and then transposed. */
static corner corner_in_memory(const transfer *t, unsigned tile)
{
    const corner c = corner_of(&t->f, tile);
    return t->is_across ? (corner){c.element, c.line} : c;
}

static hd_value add_address(transfer *t, const hd_lane_places *places)
{
    hd_lowering *l = t->l;
    const hd_value address = hd_temporary(l, (hd_file)t->where.base.file);
    hd_lane_places *kept = hd_arena_alloc(&l->ptx->arena, 1, sizeof *kept);
    if (hd_lower_allocated(l, kept != NULL)) {
        *kept = *places;
        kept->element_bits = t->f.bits;
        hd_add(l, address.file == HD_ROWS64 ? "<places>.u64" : "<places>.u32", 1, address,
               t->where.base, t->stride)
            ->op.detail = kept;
    }
    return address;
}

/* Moves `count` values of each lane. `by_element` is for one element of items that lie across
 * rows; otherwise lanes take whole items along the rows. */
static void add_access(transfer *t, corner at, bool by_element, hd_type type,
                       const hd_value *values, unsigned count)
{
    const fragment *f = &t->f;
    if (!t->addresses[at.line].kind) {
        hd_lane_places places = {0};
        HD_EACH_LANE(i) {
            const unsigned line = i / ITEMS, along = i % ITEMS * f->per_item;
            places.row[i] = (uint8_t)(at.line + (by_element ? along : line));
            places.byte[i] = (uint8_t)((by_element ? line : along) * f->bits / 8);
        }
        t->addresses[at.line] = add_address(t, &places);
    }
    const hd_location where = {t->addresses[at.line], t->where.offset + at.element * f->bits / 8,
                               t->where.space};
    hd_add_access(t->l, t->kind, where, type, values, count);
}

static void move_items(transfer *t, unsigned tile)
{
    hd_lowering *l = t->l;
    const unsigned count = t->f.count / tile_count(&t->f);
    const hd_value *registers = &t->f.registers[tile * count];
    const hd_value moved = t->is_across ? hd_temporary(l, HD_ROWS32) : registers[0];
    const char *const transpose = "movmatrix.sync.aligned.m8n8.trans.b16";
    if (t->is_across && t->kind == HD_STORE)
        hd_add(l, transpose, 1, moved, registers[0]);
    add_access(t, corner_in_memory(t, tile), false, register_type(&t->f),
               t->is_across ? &moved : registers, count);
    if (t->is_across && t->kind == HD_LOAD)
        hd_add(l, transpose, 1, registers[0], moved);
}

static void move_elements(transfer *t, unsigned tile)
{
    const fragment *f = &t->f;
    hd_value packed[1 + WORD] = {f->registers[tile]};
    corner at = corner_in_memory(t, tile);
    for (unsigned i = 0; i < f->per_item; i++, at.line++) {
        if (f->bits == 8) {
            packed[1 + i] = hd_temporary(t->l, HD_ROWS32);
            add_access(t, at, true, HD_U8, &packed[1 + i], 1);
        } else {
            add_access(t, at, true, register_type(f), &f->registers[tile * f->per_item + i], 1);
        }
    }
    if (f->bits == 8)
        hd_add_values(t->l, "<pack>.b32.b8", 1, packed, HD_COUNT(packed));
}

static void load_tiles(transfer *t, unsigned first, unsigned count)
{
    hd_lane_places places = {0};
    for (unsigned i = 0; i < count * LINES; i++) {
        const corner at = corner_in_memory(t, first + i / LINES);
        places.row[i] = (uint8_t)(at.line + i % LINES);
        places.byte[i] = (uint8_t)(at.element * t->f.bits / 8);
    }
    hd_value values[1 + ITEMS] = {add_address(t, &places)};
    memcpy(values + 1, t->f.registers + first, count * sizeof *values);
    char name[64];
    snprintf(name, sizeof name, "ldmatrix.sync.aligned.m8n8.x%u%s.b16", count,
             t->is_across ? ".trans" : "");
    hd_node *node = hd_add_values(t->l, name, 0, values, 1 + count);
    node->results = (uint32_t)hd_low_bits(count) << 1;
    hd_set_location(node, (hd_location){values[0], t->where.offset, HD_SHARED});
}

static void add_transfer(transfer *t)
{
    const fragment *f = &t->f;
    const unsigned tiles = tile_count(f);
    const bool by_element = t->is_across && f->bits != 16;
    if (t->kind == HD_LOAD && t->where.space == HD_SHARED && !by_element &&
        f->bits * f->per_item == 32)
        for (unsigned tile = 0; tile < tiles; tile += ITEMS)
            load_tiles(t, tile, (unsigned)hd_min(tiles, ITEMS));
    else
        for (unsigned tile = 0; tile < tiles; tile++)
            (by_element ? move_elements : move_items)(t, tile);
    for (unsigned i = f->count; i < f->written; i++)
        hd_add_copy(t->l, f->registers[i], f->registers[i % f->count], HD_B32);
}

static void select_transfer(hd_lowering *l, const spelling *s)
{
    const bool loads = hd_has(l, "load");
    const hd_term *terms = l->statement->operands;
    if (!hd_takes(l, 2, 3) || !hd_is_address(l, &terms[loads]))
        return;
    const char matrix = (char)(hd_has(l, "a") ? 'a' : hd_has(l, "b") ? 'b' : 'c');
    const bool lines_are_rows = matrix == 'c' ? !is_transposed(s) : matrix == 'a';
    transfer t = {.l = l,
                  .f = shape_of(s, matrix, s->types[0]),
                  .kind = loads ? HD_LOAD : HD_STORE,
                  .where = hd_location_of(l, &terms[loads], hd_space_named(l)),
                  .is_across = hd_has(l, "row") != lines_are_rows};
    t.stride = l->statement->operand_count == 3
                   ? hd_source_value(l, &terms[2], HD_U32, HD_EXACT)
                   : hd_constant(HD_ROWS32, t.is_across ? t.f.lines : t.f.length);
    read_registers(l, &t.f, &terms[!loads], loads);
    t.where.base = kept_from(l, t.where.base, t.f.registers, loads ? t.f.count : 0);
    t.stride = kept_from(l, t.stride, t.f.registers, loads ? t.f.count : 0);
    if (!l->failed)
        add_transfer(&t);
}

/* ---- wmma.mma ---- */

/* The same shape of f32, in temporaries. */
static fragment wide_accumulator(hd_lowering *l, const fragment *halves)
{
    fragment wide = {.bits = 32, .count = 2 * halves->count};
    for (unsigned i = 0; i < wide.count; i++)
        wide.registers[i] = hd_temporary(l, HD_ROWS32);
    return wide;
}

static fragment widened(hd_lowering *l, const fragment *halves)
{
    const fragment wide = wide_accumulator(l, halves);
    for (size_t i = 0; i < halves->count; i++) {
        const hd_value *pair = &wide.registers[2 * i];
        hd_add(l, "<unpack>.b32.b16", 2, pair[0], pair[1], halves->registers[i]);
        hd_add(l, "cvt.f32.f16", 1, pair[0], pair[0]);
        hd_add(l, "cvt.f32.f16", 1, pair[1], pair[1]);
    }
    return wide;
}

static unsigned take_share(hd_value *to, const fragment *f, unsigned part, unsigned parts)
{
    const unsigned count = f->count / parts;
    memcpy(to, &f->registers[part % parts * count], count * sizeof *to);
    return count;
}

/* `tall` is what mma takes as A. Two products share either it or the other factor. */
static void add_products(hd_lowering *l, const char *name, const fragment *d, const fragment *tall,
                         const fragment *narrow, const fragment *c)
{
    const unsigned down = (unsigned)hd_div_ceil(tall->lines, 2 * LINES);
    const unsigned along = narrow->lines / LINES, parts = down * along;
    hd_value values[2][HD_MAX_OPERANDS];
    unsigned results = 0, count = 0;
    for (unsigned part = 0; part < parts; part++) {
        hd_value *v = values[part];
        count = results = take_share(v, d, part, parts);
        count += take_share(v + count, tall, part, down);
        count += take_share(v + count, narrow, part, along);
        count += take_share(v + count, c, part, parts);
        for (unsigned i = results; part && i < count; i++)
            v[i] = kept_from(l, v[i], values[0], results);
    }
    for (unsigned part = 0; part < parts; part++)
        hd_add_values(l, name, results, values[part], count);
}

static void name_product(const hd_lowering *l, const spelling *s, const char *sum, char *name,
                         size_t size)
{
    static const char *const modifiers[] = {"satfinite", "and", "xor", "popc", "rz", "rm", "rp"};
    const bool is_f16 = s->type_count == 2, swaps = is_transposed(s);
    int used = snprintf(name, size, "mma.sync.aligned.row.col.m%un8k%u.%s.%s.%s.%s",
                        s->m + s->n > 2 * LINES ? 2 * LINES : LINES, s->k, sum,
                        is_f16 ? "f16" : s->types[1 + swaps]->name,
                        is_f16 ? "f16" : s->types[2 - swaps]->name, sum);
    for (size_t i = 0; i < HD_COUNT(modifiers); i++)
        if (hd_has(l, modifiers[i]))
            used += snprintf(name + used, size - (size_t)used, ".%s", modifiers[i]);
}

static void select_product(hd_lowering *l, const spelling *s)
{
    if (!hd_takes(l, 4, 4))
        return;
    const element *factors = s->type_count == 2 ? elements : s->types[1];
    fragment d = shape_of(s, 'c', s->types[0]), a = shape_of(s, 'a', factors);
    fragment b = shape_of(s, 'b', factors), c = shape_of(s, 'c', s->types[s->type_count - 1]);
    fragment *const operands[] = {&d, &a, &b, &c};
    for (size_t i = 0; i < HD_COUNT(operands); i++)
        read_registers(l, operands[i], &l->statement->operands[i], !i);
    if (l->failed)
        return;

    /* mma's C and D are of one type, so where wmma's differ it is f32. */
    const bool narrows = d.bits < c.bits;
    const fragment sum = narrows ? wide_accumulator(l, &d) : d;
    if (c.bits < d.bits)
        c = widened(l, &c);
    char name[128];
    name_product(l, s, narrows ? "f32" : s->types[0]->name, name, sizeof name);
    add_products(l, name, &sum, is_transposed(s) ? &b : &a, is_transposed(s) ? &a : &b, &c);
    for (size_t i = 0; narrows && i < d.count; i++)
        hd_add(l, "cvt.rn.f16x2.f32", 1, d.registers[i], sum.registers[2 * i + 1],
               sum.registers[2 * i]);
}

void hd_select_wmma(hd_lowering *l, const hd_match *match)
{
    (void)match;
    const spelling s = read_spelling(l);
    if (!s.type_count)
        hd_unsupported(l);
    else if (hd_has(l, "mma"))
        select_product(l, &s);
    else
        select_transfer(l, &s);
}
