/* The video instructions' operands, whose selectors name bytes or halves: %r1.b2, %r2.h31. */
#include "isa/video.h"
#include "isa/lower/select.h"

enum { D, A, B, C, OPERANDS };

/* `width` is 2 or 4 for the instructions that work on as many parts, and else 1. */
static hd_video_parts default_parts(unsigned width, unsigned operand)
{
    hd_video_parts parts = {.bits = (uint8_t)(32 / width), .count = (uint8_t)width};
    for (unsigned i = 0; i < width && width > 1; i++)
        parts.index[i] = (uint8_t)(operand == B ? width + i : i);
    return parts;
}

static bool read_selector(const char *selector, unsigned width, unsigned operand,
                          hd_video_parts *parts)
{
    const size_t count = strlen(selector + 1);
    const unsigned bits = *selector == 'b' ? 8 : 16, in_word = 32 / bits;
    const bool is_mask = operand == D;
    if (!strchr("bh", *selector) || operand == C || (width > 1 && width != in_word) || !count ||
        count > width || (count < width && !is_mask))
        return false;
    parts->bits = (uint8_t)bits;
    parts->count = (uint8_t)count;
    for (size_t i = 0; i < count; i++) {
        const unsigned index = (unsigned)(selector[count - i] - '0');
        if (index >= (width > 1 && !is_mask ? 2 * in_word : in_word) ||
            (is_mask && i && index <= parts->index[i - 1]))
            return false;
        parts->index[i] = (uint8_t)index;
    }
    return true;
}

static hd_value read_operand(hd_lowering *l, unsigned width, unsigned operand,
                             hd_video_parts *parts)
{
    hd_term term = l->statement->operands[operand];
    if (term.kind == HD_TERM_PART) {
        parts->is_negated = term.count;
        if ((term.selector && !read_selector(term.selector, width, operand, parts)) ||
            (parts->is_negated && (operand == D || !hd_is(l->statement, "vmad"))))
            hd_lower_fail(l, HD_ERROR_INPUT, term.place,
                          "'%.200s' does not take this selector or sign here",
                          l->statement->spelling);
        term.kind = HD_TERM_REGISTER;
    }
    return (operand == D ? hd_result_value : hd_source_value)(l, &term, HD_B32, HD_EXACT);
}

void hd_select_video(hd_lowering *l, const hd_match *match)
{
    const hd_statement *statement = l->statement;
    const char last = statement->spelling[strcspn(statement->spelling, ".") - 1];
    const unsigned width = last == '2' ? 2 : last == '4' ? 4 : 1;
    const bool needs_c = width > 1 || hd_is(statement, "vmad") || hd_has(l, "add") ||
                         hd_has(l, "min") || hd_has(l, "max") ||
                         (statement->operand_count && statement->operands[D].kind == HD_TERM_PART);
    hd_video_parts *parts = hd_arena_alloc(&l->ptx->arena, OPERANDS, sizeof *parts);
    if (!hd_takes(l, C + needs_c, OPERANDS) || !hd_lower_allocated(l, parts != NULL))
        return;
    hd_value values[OPERANDS] = {[C] = hd_constant(HD_ROWS32, 0)};
    for (unsigned i = 0; i < statement->operand_count; i++) {
        parts[i] = default_parts(width, i);
        values[i] = read_operand(l, width, i, &parts[i]);
    }
    hd_add_match(l, match, 1, values, OPERANDS)->op.detail = parts;
}
