/* Turns the unchanging part of an instruction's line into an operation, once. */
#include "base/bits.h"
#include "isa/trace/sass.h"
#include "isa/trace/scan.h"
#include "isa/trace/warps.h"

enum { BUCKETS = 1 << 12, MAX_INSTRUCTIONS = 1 << 20, MAX_IN_BUCKET = 4096 };
enum { MAX_OPERANDS = 8, MAX_WIDTH = 4, VOLTA = 70 };

typedef struct {
    uint64_t count, numbers[MAX_OPERANDS];
} operands;

typedef struct {
    uint16_t items[MAX_OPERANDS * MAX_WIDTH + 1];
    size_t count;
} entries;

static bool scan_operands(hd_text *text, const char *what, operands *list, hd_error *error)
{
    hd_text start = *text;
    if (!hd_scan_decimal(text, &list->count) || list->count > MAX_OPERANDS)
        return hd_scan_fail(&start, what, error);
    for (size_t i = 0; i < list->count; i++) {
        start = *text;
        if (!hd_scan_words(text, "R") || !hd_scan_decimal(text, &list->numbers[i]) ||
            list->numbers[i] > HD_SASS_RZ)
            return hd_scan_fail(&start, "a register from R0 to R255", error);
    }
    return true;
}

static bool scan_opcode(hd_text *text, hd_sass *sass, hd_sass_widths *widths, hd_error *error)
{
    char opcode[HD_SASS_MAX_OPCODE + sizeof ".."] = ".";
    size_t length = strcspn(text->at, " \t");
    for (size_t i = 0; i < hd_min(length, HD_SASS_MAX_OPCODE); i++) {
        char c = text->at[i];
        opcode[i + 1] = (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
        opcode[i + 2] = '.';
    }
    if (!length || length > HD_SASS_MAX_OPCODE || !hd_sass_classify(opcode, sass, widths))
        return hd_scan_fail(&(hd_text){text->at, text->at + length},
                            "an opcode of Pascal, Volta, Turing or Ampere", error);
    text->at += length;
    hd_scan_blanks(text);
    return true;
}

static entries entries_of(const operands *list, unsigned first_width, unsigned width)
{
    entries result = {0};
    for (size_t i = 0; i < list->count; i++) {
        uint64_t end = hd_min(list->numbers[i] + (i ? width : first_width), HD_SASS_RZ);
        for (uint64_t number = list->numbers[i]; number < end; number++)
            result.items[result.count++] = (uint16_t)(HD_SASS_FIRST_REGISTER + number);
    }
    return result;
}

/* What does not fit in the operation itself goes into a list. */
static bool place(hd_arena *arena, const entries *all, uint16_t *own, size_t room,
                  const uint16_t **more)
{
    memcpy(own, all->items, hd_min(all->count, room) * sizeof *own);
    if (all->count <= room)
        return true;
    uint16_t *rest = hd_arena_alloc(arena, all->count - room + 1, sizeof *rest);
    *more = rest ? memcpy(rest, all->items + room, (all->count - room) * sizeof *rest) : NULL;
    return rest;
}

static bool parse(hd_arena *arena, hd_text *text, hd_sass *sass, hd_error *error)
{
    operands written = {0}, read = {0};
    hd_sass_widths widths = {0};
    uint64_t memory_width;
    if (!scan_operands(text, "the number of destinations", &written, error) ||
        !scan_opcode(text, sass, &widths, error) ||
        !scan_operands(text, "the number of sources", &read, error))
        return false;
    if (!hd_scan_decimal(text, &memory_width))
        return hd_scan_fail(text, "the memory width", error);
    sass->has_addresses = memory_width;
    if (!memory_width && sass->size && sass->space != HD_SASS_UNRECORDED)
        return hd_fail(error, HD_ERROR_INPUT,
                       "a memory instruction with a width of 0, and so with no addresses");

    bool accesses = sass->size;
    entries results = entries_of(&written, widths.result, widths.result);
    entries sources = entries_of(&read, accesses ? widths.address : widths.sources, widths.sources);
    hd_op *op = &sass->op;
    op->step = hd_trace_steps[sass->role];
    op->result = HD_NO_RESULT;
    op->has_more = results.count > 1 || sources.count > HD_COUNT(op->sources);
    return (place(arena, &results, &op->result, 1, &op->more_results) &&
            place(arena, &sources, op->sources, HD_COUNT(op->sources), &op->more_sources)) ||
           hd_fail_no_memory(error);
}

/* Before Volta, instructions have 8 bytes, and every fourth word only schedules the next three. */
static uint32_t next_pc(uint32_t pc, uint32_t target)
{
    return pc + (target >= VOLTA || pc % 32 == 24 ? 16 : 8);
}

static const hd_sass *add(hd_sass_table *table, const hd_sass **bucket, uint32_t pc, hd_text *text,
                          hd_error *error)
{
    hd_sass sass = {.pc = pc, .next_pc = next_pc(pc, table->target), .next_in_bucket = *bucket};
    const char *start = text->at;
    if (!parse(&table->arena, text, &sass, error))
        return NULL;
    for (sass.length = (size_t)(text->at - start); hd_is_blank(start[sass.length - 1]);)
        sass.length--;
    sass.text = hd_arena_text(&table->arena, start, sass.length);

    size_t count = sass.role == HD_SASS_COPY ? HD_SASS_COPIES : 1;
    hd_sass *kept = hd_arena_alloc(&table->arena, count, sizeof *kept);
    if (!kept || !sass.text || !hd_list_push(&table->listed, kept)) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    sass.op.line = sass.op.index = (uint32_t)table->listed.count;
    for (size_t i = 0; i < count; i++) {
        kept[i] = sass;
        if (sass.role == HD_SASS_COPY)
            kept[i].op.result = (uint16_t)(HD_SASS_FIRST_COPY + i);
    }
    table->count += count;
    return *bucket = kept;
}

/* The PC alone does not identify an instruction: each function that a kernel calls counts from 0.
 */
const hd_sass *hd_sass_decode(hd_sass_table *table, uint32_t pc, hd_text *text, hd_error *error)
{
    if (HD_UNLIKELY(!table->buckets) &&
        !(table->buckets = hd_arena_alloc(&table->arena, BUCKETS, sizeof *table->buckets))) {
        (void)hd_fail_no_memory(error);
        return NULL;
    }
    const hd_sass **bucket = &table->buckets[pc / 16 % BUCKETS];
    size_t room = (size_t)(text->end - text->at), passed = 0;
    for (const hd_sass *sass = *bucket; sass; sass = sass->next_in_bucket, passed++) {
        if (sass->pc == pc && sass->length <= room &&
            memcmp(sass->text, text->at, sass->length) == 0 &&
            (sass->length == room || hd_is_blank(text->at[sass->length]))) {
            text->at += sass->length;
            hd_scan_blanks(text);
            return sass;
        }
    }
    if (table->count < MAX_INSTRUCTIONS && passed < MAX_IN_BUCKET)
        return add(table, bucket, pc, text, error);
    hd_error_set(error, HD_ERROR_UNSUPPORTED,
                 "a kernel may have %d different instructions, and %d at one PC", MAX_INSTRUCTIONS,
                 MAX_IN_BUCKET);
    return NULL;
}
