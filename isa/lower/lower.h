/* Lowering turns a kernel, with the functions that it calls, into an hd_program. Its stages work on
 * a list of nodes for each function:
 *
 *     survey    which functions and shared variables the kernel reaches
 *     select    statements to nodes, on virtual registers
 *     flow      basic blocks, loops, and where lanes meet again
 *     fold      moves that an assembler would not emit
 *     allocate  virtual registers to slots
 *     emit      nodes to operations
 *
 * The first error sticks, and later calls do nothing harmful, so that callers seldom need to check.
 */
#pragma once

#include "base/error.h"
#include "isa/forms.h"
#include "isa/run/program.h"

const hd_kernel *hd_lower(hd_ptx *ptx, const hd_function *kernel, hd_error *error);

#define HD_NOWHERE UINT32_MAX

typedef enum {
    HD_NO_VALUE,
    HD_VIRTUAL, /* register number `bits` of the function */
    HD_FIXED,   /* slot number `bits`, the same in all functions */
    HD_CONSTANT,
    HD_UNIFORM,
} hd_value_kind;

/* The fixed slots are rows of 32 bits. Arguments and results cross a call in those from the second
 * on. */
enum { HD_STACK_SLOT, HD_FIRST_TRANSFER_SLOT };

typedef struct {
    uint8_t kind, file;
    bool negated;
    union {
        uint64_t bits;
        hd_uniform uniform;
    };
} hd_value;

typedef enum {
    HD_FALLS_THROUGH,
    HD_BRANCHES, /* to the statements in `targets` */
    HD_CALLS,    /* the functions in `targets` */
    HD_LEAVES,   /* the function or the kernel */
} hd_flow;

typedef struct {
    hd_instruction op;
    const hd_form *form;
    const hd_statement *statement;
    hd_value guard, values[HD_MAX_OPERANDS];
    uint32_t results; /* bit i: values[i] is written */
    hd_flow flow;
    bool is_copy;    /* of values[1] to values[0] */
    bool is_indexed; /* brx.idx */
    bool polls;      /* a loop around this may be waiting for another thread */
    bool is_folded;
    bool has_optional_results; /* those that nobody reads may be left out, as operand 0 */
    const uint32_t *targets;
    uint32_t target_count;
    uint32_t block;
    uint32_t rejoin; /* of a branch: a node, or HD_NOWHERE */
    uint32_t index;  /* in the program; if folded, that of the next node */
} hd_node;

typedef struct {
    uint32_t from, to; /* blocks; the block after the last stands for the function's end */
    uint32_t next_in;  /* another edge to the same block, or HD_NOWHERE */
    bool is_escape;
} hd_edge;

typedef struct {
    uint32_t first, end;         /* nodes */
    uint32_t first_out, end_out; /* edges */
    uint32_t first_in;           /* an edge, or HD_NOWHERE */
    uint32_t loop_start; /* the first block of the outermost loop around it, or HD_NOWHERE */
} hd_basic_block;

/* A function, as part of one kernel. */
typedef struct {
    const hd_function *function;
    HD_LIST(uint32_t) callees;
    uint32_t cycle; /* shared by routines that can reach each other; callers' are higher */
    bool is_recursive, uses_stack;
    bool polls; /* as one of its nodes does */

    HD_LIST(hd_node) nodes;
    uint32_t *first_nodes; /* of each statement, and of the end */
    uint32_t virtual_count, carry;
    hd_value frame, caller_stack;

    hd_basic_block *blocks;
    uint32_t block_count;
    HD_LIST(hd_edge) edges;
    uint32_t exit; /* the node where a kernel's lanes gather to end, or HD_NOWHERE */

    uint32_t *slots; /* of each virtual register, counted from `first_slots` */
    uint32_t slot_counts[HD_FILES], first_slots[HD_FILES];
    uint32_t pressure;    /* the most 32-bit registers that are live at once */
    uint32_t stack_bytes; /* in use when it is called */
} hd_routine;

typedef struct {
    hd_ptx *ptx;
    hd_error *error;
    bool failed;
    hd_arena scratch;
    hd_program *program;

    HD_LIST(hd_routine *) routines; /* the kernel first */
    uint32_t *routine_numbers;      /* by function: 1 more than the index, or 0 */
    uint32_t *callers_first;        /* routines in that order */
    uint32_t *shared_offsets;       /* by variable: 1 more than the offset, or 0 */
    uint32_t fixed_slots, accesses;
    uint32_t node_count, register_count; /* of all routines */
    uint64_t steps;                      /* see hd_spend */

    hd_routine *routine; /* being lowered */
    const hd_statement *statement;
    hd_value guard;
    hd_node spare; /* stands in for a node that could not be made */
} hd_lowering;

/* ---- kernel.c ---- */

void hd_lower_fail(hd_lowering *l, hd_status status, hd_place place, const char *format, ...)
    HD_PRINTF(4, 5);
/* Fails, saying that the current statement is not implemented. */
void hd_unsupported(hd_lowering *l);
/* Passes `ok` on; false stands for an allocation that failed. */
static inline bool hd_lower_allocated(hd_lowering *l, bool ok)
{
    if (!ok && !l->failed)
        l->failed = !hd_fail_no_memory(l->error);
    return ok;
}

/* Counts work that can grow faster than the text, a step for each turn of a loop or byte kept, and
 * fails once there has been too much. Gives whether lowering can go on. */
bool hd_spend(hd_lowering *l, uint64_t steps);

/* Zeros that last until lowering ends, or NULL. */
void *hd_scratch(hd_lowering *l, size_t count, size_t size);

/* ---- The stages ---- */

void hd_survey(hd_lowering *l, const hd_function *kernel);
void hd_select(hd_lowering *l);
void hd_find_flow(hd_lowering *l);
void hd_fold(hd_lowering *l);
void hd_allocate(hd_lowering *l);
void hd_emit(hd_lowering *l);

/* A node's guard is its value number HD_MAX_OPERANDS. */
enum { HD_NODE_VALUES = HD_MAX_OPERANDS + 1 };

static inline hd_value *hd_value_at(hd_node *node, unsigned index)
{
    return index < HD_MAX_OPERANDS ? &node->values[index] : &node->guard;
}
