#include "tests/isa/arithmetic/rig.h"

#include "isa/forms.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_WORDS = 24, LONGEST = 256, ROUNDS = 24 };

typedef struct {
    char text[LONGEST];
    char *words[MOST_WORDS];
    unsigned count;
} word_list;

static void split(word_list *list, const char *text, const char *separators)
{
    assert_true(strlen(text) < LONGEST);
    memcpy(list->text, text, strlen(text) + 1);
    list->count = 0;
    char *rest = list->text;
    for (char *word; (word = strtok_r(rest, separators, &rest));)
        list->words[list->count++] = word;
}

hd_level usable_levels(void)
{
    hd_level count = HD_PORTABLE + 1;
    while (count < HD_LEVELS && hd_level_available(count))
        count++;
    return count;
}

/* ---- Decoding ---- */

static void read_signature(form *f)
{
    word_list operands;
    split(&operands, f->row->signature, " ");
    for (unsigned i = 0; i < operands.count; i++) {
        const char *word = operands.words[i], *name = word + strspn(word, "=|!~");
        hd_type type = *name == 'T' || *name == 'U' ? f->op.types[*name - 'T']
                       : !strcmp(name, "carry")     ? HD_PRED
                                                    : hd_type_named(name, strlen(name));
        assert_int_not_equal(type, HD_NO_TYPE);
        __auto_type slot =
            strchr("=|", *word) ? &f->results[f->result_count++] : &f->sources[f->source_count++];
        slot->operand = i;
        slot->type = type;
    }
}

static bool try_match(form *f, hd_match match, const char *spelling, const uint64_t *constants)
{
    const hd_form *row = match.form;
    *f = (form){.spelling = spelling, .row = row};
    f->op.base = (hd_op){.cost = row->cost, .count = row->count};
    f->op.base.chain = row->chain;
    f->op.compute = row->compute;
    memcpy(f->op.types, match.types, sizeof match.types);
    memcpy(f->op.choice, match.choice, sizeof match.choice);
    read_signature(f);
    hd_decoding decoding = {.op = &f->op};
    for (unsigned i = 0; constants && i < f->source_count; i++) {
        decoding.constants |= 1U << f->sources[i].operand;
        decoding.value[f->sources[i].operand] = constants[i];
    }
    return !row->refine || row->refine(&decoding);
}

/* A comparison with a Boolean operator has a row of its own, which takes one more operand. */
bool form_decode(form *f, hd_level level, const char *spelling, const uint64_t *constants)
{
    hd_match first = hd_find_form(level, spelling, HD_ANY_COUNT);
    if (!first.form)
        return false;
    return try_match(f, first, spelling, constants) ||
           try_match(f, hd_find_form(level, spelling, hd_written_operands(first.form) + 1),
                     spelling, constants);
}

static void must_decode(form *f, hd_level level, const char *spelling, const uint64_t *constants)
{
    if (!form_decode(f, level, spelling, constants)) {
        fail_msg("%s is not supported", spelling);
        abort(); /* not reached, which cmocka does not declare */
    }
}

bool is_supported(const char *spelling)
{
    form f;
    return form_decode(&f, HD_PORTABLE, spelling, (const uint64_t[MOST_SOURCES]){0});
}

bool has(const form *f, const char *modifier)
{
    size_t length = strlen(modifier);
    for (const char *at = f->spelling; (at = strstr(at, modifier)); at++)
        if ((at == f->spelling || at[-1] == '.') && (!at[length] || at[length] == '.'))
            return true;
    return false;
}

hd_type source_type(const form *f, unsigned index)
{
    return f->sources[index].type;
}

char rounding_mode(const form *f)
{
    static const char *const names[] = {"rz", "rzi", "rm", "rmi", "rp", "rpi"};
    for (size_t i = 0; i < HD_COUNT(names); i++)
        if (has(f, names[i]))
            return names[i][1];
    return has(f, "rna") ? 'a' : 'n';
}

uint64_t clamp_float(const form *f, layout l, uint64_t bits)
{
    double x = value_of(l, bits, false);
    if (has(f, "sat") && !(x > 0 && x < 1))
        return round_double(l, x >= 1, 'n', false);
    if (has(f, "relu") && x <= 0)
        return 0;
    return has(f, "satfinite") && (bits & ~sign_bit(l)) == infinity_in(l) ? bits - 1 : bits;
}

static void spell(const word_list *elements, unsigned next, char *spelling,
                  void (*visit)(const char *, void *), void *context)
{
    if (next == elements->count) {
        visit(spelling + 1, context);
        return;
    }
    size_t length = strlen(spelling);
    if (strchr(elements->words[next], '?'))
        spell(elements, next + 1, spelling, visit, context);
    word_list alternatives;
    split(&alternatives, elements->words[next], "|?");
    for (unsigned i = 0; i < alternatives.count; i++) {
        snprintf(spelling + length, LONGEST - length, ".%s", alternatives.words[i]);
        spell(elements, next + 1, spelling, visit, context);
    }
    spelling[length] = '\0';
}

void each_spelling(const char *pattern, void (*visit)(const char *, void *), void *context)
{
    word_list elements;
    char spelling[LONGEST] = "";
    split(&elements, pattern, ".");
    spell(&elements, 0, spelling, visit, context);
}

/* ---- Running ---- */

#define UNTOUCHED UINT64_C(0xa5a5a5a5a5a5a5a5)

typedef union {
    hd_lanes predicate;
    hd_row32 narrow;
    hd_row64 wide;
} any_register;

typedef struct {
    hd_warp_state state;
    any_register registers[MOST_OPERANDS];
} bare_warp;

static uint64_t get(const any_register *r, hd_type type, unsigned lane)
{
    if (type == HD_PRED)
        return r->predicate >> lane & 1;
    return hd_types[type].bits == 64 ? r->wide.u[lane] : r->narrow.u[lane];
}

/* The bits above a narrow value are rubbish, which its readers must ignore. */
static void put(any_register *r, hd_type type, unsigned lane, uint64_t value)
{
    uint64_t mask = hd_low_bits(hd_types[type].bits);
    if (type == HD_PRED)
        r->predicate = (r->predicate & ~(1U << lane)) | (hd_lanes)(value & 1) << lane;
    else if (hd_types[type].bits == 64)
        r->wide.u[lane] = value;
    else
        r->narrow.u[lane] = (uint32_t)((value & mask) | (UNTOUCHED >> lane & ~mask));
}

static unsigned register_of_result(const form *f, unsigned result, bool in_place)
{
    for (unsigned i = 0; in_place && result == 0 && i < f->source_count; i++)
        if (f->sources[i].type == f->results[0].type)
            return f->sources[i].operand;
    return f->results[result].operand;
}

static hd_operand operand_at(unsigned index)
{
    return (hd_operand)(offsetof(bare_warp, registers) + index * sizeof(any_register));
}

/* Lanes outside `lanes` must keep their values. With `in_place`, the first result overwrites a
 * source if one fits. */
static void form_run(const form *f, hd_lanes lanes, bool in_place, lane_values values[HD_LANES])
{
    bare_warp warp = {.state = {.banks[HD_BANK_WARP] = (char *)&warp}};
    memset(warp.registers, (uint8_t)UNTOUCHED, sizeof warp.registers);
    hd_instruction op = f->op;
    for (unsigned i = 0; i < f->source_count; i++) {
        unsigned operand = f->sources[i].operand;
        op.operands[operand] = operand_at(operand);
        HD_EACH_LANE(lane)
            put(&warp.registers[operand], f->sources[i].type, lane, values[lane].sources[i]);
    }
    for (unsigned i = 0; i < f->result_count; i++)
        op.operands[f->results[i].operand] = operand_at(register_of_result(f, i, in_place));

    bare_warp before = warp;
    op.compute(&warp.state, &op, lanes);

    for (unsigned i = 0; i < f->result_count; i++) {
        unsigned index = register_of_result(f, i, in_place);
        hd_type type = f->results[i].type;
        uint64_t mask =
            strchr(f->row->signature, '~') ? UINT64_MAX : hd_low_bits(hd_types[type].bits);
        HD_EACH_LANE(lane) {
            uint64_t value = get(&warp.registers[index], type, lane);
            if (!(lanes >> lane & 1) && value != get(&before.registers[index], type, lane))
                fail_msg("%s wrote to inactive lane %u", f->spelling, lane);
            values[lane].results[i] = lanes >> lane & 1 ? value & mask : 0;
        }
    }
}

uint64_t evaluate(const char *spelling, unsigned index, const uint64_t sources[MOST_SOURCES])
{
    uint64_t first = 0;
    for (hd_level level = 0; level < usable_levels(); level++) {
        form f = {0};
        lane_values values[HD_LANES] = {0};
        must_decode(&f, level, spelling, sources);
        memcpy(values[0].sources, sources, sizeof values[0].sources);
        form_run(&f, 1, false, values);
        if (level == HD_PORTABLE)
            first = values[0].results[index];
        assert_int_equal(values[0].results[index], first);
    }
    return first;
}

/* ---- Random checks ---- */

static uint64_t draw_integer(unsigned bits, uint64_t *seed)
{
    uint64_t value = random_next(seed) & hd_low_bits(bits);
    switch (random_between(seed, 0, 5)) {
    case 0:
        return hd_bit(value % bits) + random_between(seed, 0, 2) - 1;
    case 1:
        return hd_bit(bits - 1) * (value & 1) + random_between(seed, 0, 4) - 2;
    case 2:
        return value % 72;
    case 3:
        return (value >> random_next(seed) % bits) ^ -(value & 1);
    default:
        return value;
    }
}

static uint64_t draw_float(layout l, uint64_t *seed)
{
    uint64_t top = hd_low_bits(l.exponent), bias = top / 2;
    uint64_t fields[] = {0,
                         random_between(seed, 0, 2),
                         top - random_between(seed, 0, 1),
                         random_next(seed) & top,
                         hd_min(bias + random_between(seed, 0, 65), top),
                         bias - hd_min(random_between(seed, 0, 26), bias),
                         bias + random_between(seed, 0, 4) - 2,
                         bias + random_between(seed, 0, 1) - 1};
    /* Runs of zeros and of ones give exact results, ties and carries. */
    uint64_t bits = random_next(seed), cut = hd_low_bits(random_between(seed, 0, l.fraction));
    uint64_t fractions[] = {0, 1, UINT64_MAX, bits & ~cut, bits & ~cut, bits | cut, bits, bits};
    uint64_t field = fields[random_next(seed) % HD_COUNT(fields)];
    uint64_t fraction = fractions[random_next(seed) % HD_COUNT(fractions)];
    return ((bits >> 63) << l.exponent | field) << l.fraction |
           (fraction & hd_low_bits(l.fraction));
}

static uint64_t draw(hd_type type, uint64_t *seed)
{
    unsigned bits = hd_types[type].bits;
    if (hd_types[type].kind != 'f')
        return draw_integer(bits, seed) & hd_low_bits(bits);
    uint64_t value = draw_float(layout_of(type), seed);
    return width_of(layout_of(type)) < bits ? value << 16 | draw_float(layout_of(type), seed)
                                            : value;
}

static void draw_sources(const form *f, uint64_t *seed, lane_values *values)
{
    *values = (lane_values){0};
    for (unsigned i = 0; i < f->source_count; i++) {
        bool repeat = i && source_type(f, i) == source_type(f, 0) && random_next(seed) % 16 == 0;
        values->sources[i] = repeat ? values->sources[0] : draw(source_type(f, i), seed);
    }
}

void check_levels(const form *levels, hd_lanes lanes, uint64_t *seed, judge *is_right)
{
    lane_values values[HD_LANES], again[HD_LANES];
    HD_EACH_LANE(lane)
        draw_sources(levels, seed, &values[lane]);
    form_run(levels, lanes, false, values);
    HD_EACH_BIT(lane, lanes) {
        const uint64_t *s = values[lane].sources, *r = values[lane].results;
        if (is_right && !is_right(levels, &values[lane]))
            fail_msg("%s of %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx64 " gave %" PRIx64
                     " %" PRIx64,
                     levels->spelling, s[0], s[1], s[2], s[3], r[0], r[1]);
    }
    for (hd_level level = 0; level < usable_levels(); level++) {
        memcpy(again, values, sizeof again);
        form_run(&levels[level], lanes, true, again);
        if (memcmp(again, values, sizeof again) != 0)
            fail_msg("%s differs at vector level %d", levels->spelling, level);
    }
}

static void check_spelling(const char *spelling, void *context)
{
    form levels[HD_LEVELS] = {0};
    for (hd_level level = 0; level < usable_levels(); level++)
        must_decode(&levels[level], level, spelling, NULL);
    uint64_t seed = 0;
    for (const char *c = spelling; *c; c++)
        seed = seed * 31 + (uint8_t)*c;
    for (unsigned round = 0; round < ROUNDS; round++)
        check_levels(levels, round % 4 ? HD_ALL_LANES : (hd_lanes)random_next(&seed), &seed,
                     *(judge **)context);
}

void check(const char *pattern, judge *is_right)
{
    each_spelling(pattern, check_spelling, &is_right);
}
