/* Loops of one block that count. */
#pragma once

#include "isa/lower/lower.h"

enum { HD_LESS = 1, HD_EQUAL = 2, HD_GREATER = 4 };

typedef struct {
    uint32_t first, end; /* nodes; the last is the branch */
    uint32_t approach;   /* the nodes from here to `first` all run before each entry */
    uint32_t test;       /* the node that compares the counter with the bound */
    hd_value counter, step, bound;
    uint8_t goes_on, is_signed; /* as the choices of <ahead> */
    uint32_t trips;             /* 0 unless that is always the same */
    uint32_t times;             /* the copies that ptxas would make of the body */
} hd_counted_loop;

/* Whether the branch that is node `last` closes a loop to unroll. `entries` counts, by node, the
 * branches that lead there. The routine's `uses` must be there. */
bool hd_find_loop(hd_lowering *l, const uint32_t *entries, uint32_t last, hd_counted_loop *p);

/* The node of the loop's approach that gives a register its first value, or NULL. */
const hd_node *hd_initialiser(const hd_node *nodes, const hd_counted_loop *p, hd_value value);

static inline bool hd_is_exact(const hd_counted_loop *p)
{
    return p->trips && p->trips % p->times == 0;
}
