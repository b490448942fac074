/* The contract for instruction families: an instruction is one table row and one function.
 *
 * A family is one file, isa/instructions/NAME.c, listed in HEDDLE_FAMILIES. It is compiled once for
 * each vector level, so all in it is static, and every level must give the same bits.
 *
 *     HD_HANDLER(add_32)
 *     {
 *         const hd_row32 *a = hd_read32(warp, op, 1), *b = hd_read32(warp, op, 2);
 *         hd_row32 d;
 *         HD_EACH_LANE(i)
 *             d.u[i] = a->u[i] + b->u[i];
 *         hd_write32(warp, op, 0, lanes, &d);
 *     }
 *
 *     HD_FAMILY(integer, HD_FORM("add.s16|u16|s32|u32", "=T T T", add_32, INT, 1, 1), ...);
 *
 * A handler may compute all 32 lanes, but those outside `lanes` hold any bits: it must not trap on
 * them. A result may share its row with a source, so read every source before the first write. */
#pragma once

#include "base/bits.h"
#include "isa/rows.h"
#include "isa/types.h"
#include "isa/warp.h"

enum { HD_MAX_OPERANDS = 20, HD_MAX_CHOICES = 12 };

/* Where an operand is: a byte offset, with its bank in the low two bits. The top bit negates a
 * predicate. Immediates, kernel parameters and the like are rows too, with equal lanes. A value
 * that lives only within a batch is in the hd_batch. */
typedef uint32_t hd_operand;
enum { HD_BANK_WARP, HD_BANK_BLOCK, HD_BANK_KERNEL, HD_BANK_BATCH, HD_BANKS };
#define HD_NEGATED UINT32_C(0x80000000)

typedef struct hd_instruction hd_instruction;
typedef struct hd_warp_state hd_warp_state;

/* A handler that only computes, for `lanes`. isa/run/batch.h says when it is called. */
typedef void hd_compute_function(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes);
typedef hd_outcome hd_step_function(hd_warp *warp, const hd_op *op, hd_step *step);

struct hd_instruction {
    hd_op base;
    uint16_t guard; /* where the guard is in the warp; `active` if there is none */
    bool guard_negated;
    uint8_t counted, folded; /* base.instructions: this one (0 or 1), and unguarded others */
    uint8_t parts; /* operations after it that it stands for, and that the pipeline never sees */
    uint16_t batch_instructions;    /* in a batch's first operation */
    hd_compute_function *compute;   /* or NULL, if the handler is base.step */
    int64_t offset;                 /* added to the address operand */
    uint8_t batch_length;           /* in a batch's first and last operation */
    uint8_t hop;                    /* operations from it to the next that its batch computes */
    uint8_t types[2];               /* hd_types: the first two that the instruction names */
    uint8_t choice[HD_MAX_CHOICES]; /* see hd_form.pattern */
    hd_operand operands[HD_MAX_OPERANDS];
    const void *detail;             /* the family's own, such as where a branch leads */
    const struct hd_origin *origin; /* in the CUDA source, or NULL */
};

/* The part of a warp that every step touches. Its predicates and rows follow it. */
struct hd_warp_state {
    hd_warp base;
    const hd_instruction *rejoin; /* where the active lanes must wait for others, or NULL */
    char *banks[HD_BANKS];
};

/* ---- Tables ---- */

/* What a row's `refine` may read and change. */
typedef struct {
    hd_instruction *op;              /* change the handler, cost, count, chain or choice */
    uint32_t constants;              /* bit i: operand i is known now */
    uint64_t value[HD_MAX_OPERANDS]; /* and these are its bits */
} hd_decoding;

typedef struct {
    /* The opcode and its modifiers, as in "add.rn|rz|rm|rp?.ftz?.f32". `|` separates alternatives,
     * and a final `?` makes the whole element optional. Modifiers may be written in any order; each
     * element takes the first unused one that fits. The k-th element with a `|` or `?` sets
     * op->choice[k]: the alternative's index, or for an optional element 0 if absent and else the
     * index plus 1. The first row that fits the modifiers and the number of operands wins, so put
     * special cases first. A spelling that fits no row is reported as unsupported, by name. */
    const char *pattern;
    /* The operands, as in "=pred |pred T T !pred". Operand i of a handler is word i.
     *   u32, f64, pred...  a source: a register of that size, or an immediate turned to that type
     *   T, U               op->types[0] and op->types[1]
     *   =T                 a result; `_` may stand for it
     *   |pred              the second result in `d|p`; writes are discarded if it is absent
     *   !pred              a predicate that may be negated; hd_read_predicate sees to that
     *   ~T, =~T            the register may be wider than the type, as for cvt. The handler still
     *                      sees the type's own kind of row, and must extend a result to 32 bits.
     *   {b32 b32}, {=T =T} a vector; each element is an operand
     *   []                 an address, for hd_address_in; it takes choices 9 and 10
     *   carry, =carry      the carry flag: a predicate that is not written in the PTX
     *   stack, =stack      likewise the thread's stack pointer, of 32 bits
     * NULL for the few instructions whose operands isa/lower/ works out itself. */
    const char *signature;
    hd_compute_function *compute; /* the handler is one of these two */
    hd_step_function *step;
    uint8_t cost, count, chain; /* as in hd_op */
    /* Optional. Picks a handler or cost by choices and constants. False means unsupported. */
    bool (*refine)(hd_decoding *decoding);
} hd_form;

/* `unit` is an hd_cost without its prefix. `.refine = function` may follow `chain`. */
#define HD_FORM(pattern_, signature_, handler, unit, count_, ...)       \
    {                                                                   \
        .pattern = (pattern_), .signature = (signature_),               \
        .compute = _Generic((handler), hd_compute_function *            \
                            : (handler), default                        \
                            : NULL),                                    \
        .step = _Generic((handler), hd_step_function *                  \
                         : (handler), default                           \
                         : NULL),                                       \
        .cost = HD_COST_##unit, .count = (count_), .chain = __VA_ARGS__ \
    }

typedef struct {
    const hd_form *forms;
    size_t count;
} hd_family;

#define HD_PASTE(a, b) HD_PASTE_NOW(a, b)
#define HD_PASTE_NOW(a, b) a##b
/* The name of a symbol that exists once for each vector level. */
#define HD_AT_LEVEL(name) HD_PASTE(name##_, HD_LEVEL)

/* Ends a family's file. `name` is the file's name. */
#define HD_FAMILY(name, ...)                      \
    static const hd_form forms[] = {__VA_ARGS__}; \
    const hd_family HD_AT_LEVEL(hd_family_##name) = {forms, HD_COUNT(forms)}

/* ---- Operands ---- */

HD_INLINE void *hd_locate(const hd_warp_state *warp, hd_operand operand)
{
    return warp->banks[operand & 3] + (operand & ~3U);
}

HD_INLINE void *hd_result(hd_warp_state *warp, const hd_instruction *op, unsigned index)
{
    return hd_locate(warp, op->operands[index]);
}

HD_INLINE const hd_row32 *hd_read32(const hd_warp_state *warp, const hd_instruction *op,
                                    unsigned index)
{
    return hd_locate(warp, op->operands[index]);
}

HD_INLINE const hd_row64 *hd_read64(const hd_warp_state *warp, const hd_instruction *op,
                                    unsigned index)
{
    return hd_locate(warp, op->operands[index]);
}

HD_INLINE hd_lanes hd_read_predicate(const hd_warp_state *warp, const hd_instruction *op,
                                     unsigned index)
{
    hd_operand operand = op->operands[index];
    return *(const hd_lanes *)hd_locate(warp, operand & ~HD_NEGATED) ^ -(operand >> 31);
}

HD_INLINE void hd_write32(hd_warp_state *warp, const hd_instruction *op, unsigned index,
                          hd_lanes lanes, const hd_row32 *value)
{
    hd_merge32(hd_result(warp, op, index), value, lanes);
}

HD_INLINE void hd_write64(hd_warp_state *warp, const hd_instruction *op, unsigned index,
                          hd_lanes lanes, const hd_row64 *value)
{
    hd_merge64(hd_result(warp, op, index), value, lanes);
}

/* One value for all the lanes. */
HD_INLINE void hd_write_word(hd_warp_state *warp, const hd_instruction *op, unsigned index,
                             hd_lanes lanes, uint32_t value)
{
    hd_row32 row;
    for (unsigned i = 0; i < HD_ROW_VECTORS; i++)
        row.vectors[i] = (hd_vector){0} + value;
    hd_write32(warp, op, index, lanes, &row);
}

HD_INLINE void hd_write_predicate(hd_warp_state *warp, const hd_instruction *op, unsigned index,
                                  hd_lanes lanes, hd_lanes value)
{
    hd_lanes *predicate = (hd_lanes *)((char *)warp + op->operands[index]);
    *predicate ^= (*predicate ^ value) & lanes;
}

/* ---- Steps ---- */

/* The active lanes whose guard is true. There may be none. */
HD_INLINE hd_lanes hd_guarded_lanes(const hd_warp_state *warp, const hd_instruction *op)
{
    hd_lanes guard = *(const hd_lanes *)((const char *)warp + op->guard);
    return (guard ^ -(hd_lanes)op->guard_negated) & warp->base.active;
}

HD_INLINE hd_outcome hd_outcome_of(const hd_warp_state *warp, const hd_instruction *op,
                                   hd_lanes lanes, uint32_t events)
{
    return (hd_outcome){events, hd_count_bits(lanes) * op->counted +
                                    hd_count_bits(warp->base.active) * op->folded};
}

/* The active lanes have reached `warp->rejoin`: goes on with whichever lanes can. */
hd_outcome hd_rejoin(hd_warp_state *warp, hd_outcome outcome, hd_step *step);

HD_INLINE hd_outcome hd_go_to(hd_warp_state *warp, const hd_instruction *next, hd_outcome outcome,
                              hd_step *step)
{
    warp->base.op = &next->base;
    return HD_UNLIKELY(next == warp->rejoin) ? hd_rejoin(warp, outcome, step) : outcome;
}

/* Defines an hd_compute_function. isa/run/block.h has handlers that do more. */
#define HD_HANDLER(name) \
    static void name(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes)
