/* What ptxas makes of the instructions that are not simply operations of one unit. */
#pragma once

#include "isa/lower/lower.h"

/* Machine instructions that run as one operation. */
typedef struct {
    uint8_t cost;   /* the unit that limits them */
    uint8_t slots;  /* how many they are; 0 ends a list */
    uint8_t passes; /* of that unit's intervals */
    uint8_t chain;  /* of its latencies, until the result */
} hd_piece;

enum { HD_MAX_PIECES = 4 };

typedef struct {
    const char *spellings; /* an extended pattern for fnmatch */
    hd_piece pieces[HD_MAX_PIECES];
    hd_piece slow;       /* comes after the first, for floats that are not normal */
    uint8_t for_divisor; /* the first pieces need only operand 2, and divisions may share them */
    bool branches;       /* to its slow cases, so that nothing passes its last piece */
    uint8_t since;       /* the first compute capability for which it holds */
} hd_recipe;

/* A number for hd_recipe_at, which gives NULL where the instruction's table row says it all. */
uint8_t hd_recipe_for(const char *spelling, uint32_t machine);
const hd_recipe *hd_recipe_at(uint8_t number);

static inline void hd_set_price(hd_node *node, hd_piece piece)
{
    node->op.base.cost = piece.cost;
    node->op.base.count = piece.slots;
    node->op.base.extra_passes = (int8_t)(piece.passes - piece.slots);
    node->op.base.chain = piece.chain;
    node->is_priced = true;
}

/* One that the handler does not read, but that the node waits for. */
static inline void hd_add_source(hd_node *node, hd_value value)
{
    node->values[node->value_count++] = value;
    hd_note_registers(node);
}

/* ---- expand.c: new nodes are appended, and go to their places at the end. ---- */

typedef struct {
    hd_lowering *l;
    uint32_t old_count;
    HD_LIST(uint32_t) ranks; /* of the new nodes */
} hd_expander;
typedef enum { HD_BEFORE, HD_AT, HD_AFTER, HD_SIDES } hd_side;

/* The node that was appended last is to go beside node `place`. It stays valid until the next. */
hd_node *hd_place_last(hd_expander *x, uint32_t place, hd_side side);
/* That, for a node made as by hd_add_values. */
hd_node *hd_insert(hd_expander *x, uint32_t place, hd_side side, const char *spelling,
                   unsigned results, const hd_value *values, size_t count);
void hd_end_insertions(hd_expander *x);

/* ---- atomics.c ---- */

/* The latest reduction whose lanes were combined, while others may still use that. */
typedef struct {
    bool is_valid;
    uint8_t operation;
    uint32_t index;
    hd_value address, value, leads, share;
} hd_combination;

void hd_expand_atomic(hd_expander *x, const hd_history *history, hd_combination *latest,
                      uint32_t index);
