/* Lowering turns a kernel, with the functions that it calls, into an hd_program. Its stages work on
 * a list of nodes for each function:
 *
 *     survey    which functions and shared variables the kernel reaches
 *     select    statements to nodes, on virtual registers
 *   + unroll    counted loops
 *     flow      basic blocks, loops, and where lanes meet again
 *     fold      moves and address arithmetic that an assembler would not emit
 *   + uniform   which values differ between lanes
 *   + price     what each instruction costs
 *   + expand    divisions and atomics, into the parts that ptxas makes of them
 *   + spill     what machine code keeps in its frame
 *   + fuse      arithmetic that is one machine instruction
 *   + merge     neighbouring loads from shared memory
 *   + predicate short branches
 *   + overheads issue slots for constants, reconvergence and calls
 *   + schedule  loads early, and dependent instructions apart
 *     allocate  virtual registers to slots
 *     emit      nodes to operations
 *
 * Those with a + change only the cost, and a module that runs as written goes without them.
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
    HD_BRANCHES, /* to `targets`: labels, which hd_find_flow turns into blocks */
    HD_CALLS,    /* the functions in `targets` */
    HD_LEAVES,   /* the function or the kernel */
} hd_flow;

typedef enum {
    HD_ROLE_NONE,       /* nothing moves past it */
    HD_ROLE_SUBROUTINE, /* nor past this, for which ptxas emits a branch to its slow cases */
    HD_ROLE_ACCESS,     /* ld, st, atom or red */
    HD_ROLE_MOVABLE,    /* involves other lanes or units, but no memory that the kernel writes */
    HD_ROLE_PURE,       /* this and those below only compute */
    HD_ROLE_COPY,
    HD_ROLE_FREE, /* half of a register pair, or a modifier of an operand */
    HD_ROLE_ADD,
    HD_ROLE_SUBTRACT,
    HD_ROLE_MULTIPLY,
    HD_ROLE_MULTIPLY_WIDE,
    HD_ROLE_MULTIPLY_ADD,
    HD_ROLE_SHIFT_LEFT,
    HD_ROLE_SHIFT_RIGHT,
    HD_ROLE_SIGN_EXTEND,
    HD_ROLE_SELECT,
    HD_ROLE_AND,
    HD_ROLE_LOGIC,
    HD_ROLE_COMPARE,
    HD_ROLE_COMBINE, /* of predicates */
    HD_ROLE_FLOAT_MULTIPLY,
    HD_ROLE_FLOAT_ADD,
    HD_ROLE_FLOAT_MULTIPLY_ADD,
    HD_ROLE_SATURATE,
    HD_ROLES
} hd_role;

/* Why a node and its `followers` stay together. */
typedef enum { HD_ALONE, HD_FUSED, HD_MERGED, HD_SKIPPED, HD_CHECKED } hd_bundle;

/* What a predicate is the guard of. */
enum { HD_STEERS_BRANCH = 1, HD_STEERS_OTHERS = 2 };

enum { HD_MAX_FOLDED = 200 }; /* PTX instructions in one operation: the count is a byte */

/* What stages look at most comes first. */
typedef struct {
    uint32_t results;   /* bit i: values[i] is written */
    uint32_t registers; /* bit i: value number i is HD_VIRTUAL; see hd_note_registers */
    uint32_t block;
    hd_flow flow;
    uint8_t role, bundle, followers;
    uint8_t value_count;    /* those after it are HD_NO_VALUE */
    uint8_t copy;           /* which of an unrolled loop's, from 1 */
    uint8_t recipe;         /* see recipes.h */
    uint8_t extra_slots;    /* see overheads.c */
    uint8_t skipped_slots;  /* of a <skip>: those of the instructions that it leads past */
    uint8_t steers;         /* HD_STEERS_ bits, of its results */
    bool counts_only_lanes; /* another node counts its instruction for the warp */
    bool is_priced;         /* its cost is settled, whatever its row's `refine` says */
    bool diverges;          /* a branch at which lanes may part, to meet again */
    bool is_copy;           /* of values[1] to values[0] */
    bool is_indexed;        /* brx.idx */
    bool polls;             /* a loop around this may be waiting for another thread */
    bool is_folded;
    bool may_vanish;           /* if nobody reads its results */
    bool has_optional_results; /* those that nobody reads may be left out, as operand 0 */
    bool is_ordered;           /* an access that no other may pass */
    bool is_read_only;         /* a load of what the kernel never writes */
    bool sets_cost;            /* of its fused bundle */
    bool is_hoisted;           /* above a branch, whose guard it has taken */
    bool keeps_old_values;     /* and lanes that it then leaves out may read its results */
    uint32_t *targets;
    uint32_t target_count;
    uint32_t rejoin; /* of a branch: a block, or HD_NOWHERE */
    uint32_t index;  /* in the program; of a bundle's first node, that of its leader */
    hd_value guard, values[HD_MAX_OPERANDS];
    hd_instruction op;
    const hd_form *form;
    const hd_statement *statement;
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
    bool is_divergent;   /* lanes that will meet again may be elsewhere */
} hd_basic_block;

/* Of a virtual register. */
typedef struct {
    uint32_t writes, reads;
    uint32_t writer; /* the last node that writes it, until nodes are moved */
} hd_usage;

/* Where a virtual register is live. Node i reads at position 2i and writes at 2i + 1. */
typedef struct {
    uint32_t start, end;
    hd_file file;
    uint32_t words; /* of the machine's registers */
    uint32_t first_mention, last_mention;
    uint32_t next_starting, next_ending; /* 1 more than another interval's number, or 0 */
} hd_interval;

/* A function, as part of one kernel. */
typedef struct {
    const hd_function *function;
    HD_LIST(uint32_t) callees;
    uint32_t cycle; /* shared by routines that can reach each other; callers' are higher */
    bool is_recursive, uses_stack;
    bool polls; /* as one of its nodes does */

    HD_LIST(hd_node) nodes;
    uint32_t *first_nodes; /* of each label: a statement, the end, or one made in unrolling */
    uint32_t virtual_count, carry;
    hd_usage *uses; /* from hd_fold on */
    bool *is_half;  /* by register, up to `half_count`: of 64 bits, of which only 32 matter */
    uint32_t half_count;
    bool *varies; /* between lanes, by register; from hd_find_varying to hd_expand */
    hd_value frame, caller_stack;

    hd_basic_block *blocks;
    uint32_t block_count;
    HD_LIST(hd_edge) edges;
    uint32_t exit; /* the block where a kernel's lanes gather to end, or HD_NOWHERE */

    hd_interval *intervals; /* from hd_allocate on */
    uint32_t *slots;        /* of each virtual register, counted from `first_slots` */
    uint32_t slot_counts[HD_FILES], first_slots[HD_FILES];
    uint32_t pressure;    /* the most 32-bit registers that are live at once */
    uint32_t budget;      /* and the most that scheduling allowed, or 0 */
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
    uint32_t shared_alignments;     /* those that the kernel's variables declare, or-ed together */
    uint32_t fixed_slots, accesses;
    uint32_t node_count, register_count; /* of all routines */
    uint64_t steps;                      /* see hd_spend */

    hd_routine *routine; /* being lowered */
    const hd_statement *statement;
    hd_value guard;
    void *scheduler; /* its working memory, for all routines */
    hd_node spare;   /* stands in for a node that could not be made */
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

static inline uint32_t hd_machine_of(const hd_lowering *l)
{
    return l->ptx->machine ? l->ptx->machine : l->ptx->target;
}

/* Zeros that last until lowering ends, or NULL. */
void *hd_scratch(hd_lowering *l, size_t count, size_t size);

/* ---- The stages ---- */

void hd_survey(hd_lowering *l, const hd_function *kernel);
void hd_select(hd_lowering *l);
void hd_unroll(hd_lowering *l);
void hd_find_flow(hd_lowering *l);
void hd_fold(hd_lowering *l);
void hd_simplify(hd_lowering *l); /* a part of hd_fold */
void hd_find_varying(hd_lowering *l);
void hd_price(hd_lowering *l);
void hd_expand(hd_lowering *l);
void hd_spill(hd_lowering *l);
void hd_fuse(hd_lowering *l);
void hd_merge(hd_lowering *l);
void hd_predicate(hd_lowering *l);
void hd_add_overheads(hd_lowering *l);
void hd_schedule(hd_lowering *l);
void hd_allocate(hd_lowering *l);
void hd_emit(hd_lowering *l);

/* uniform.c: `varies` as far as values tell, before there are blocks. */
void hd_guess_varying(hd_lowering *l);
/* roles.c */
hd_role hd_role_of(const char *spelling);
/* select.c: gives a node another table row, and keeps its values. */
void hd_change_form(hd_lowering *l, hd_node *node, const char *spelling);
/* emit.c: lets the node's row refine `op`. False means unsupported. */
bool hd_refine(const hd_node *node, hd_instruction *op);
/* flow.c: by node, how many branches lead to it. NULL after an error. */
uint32_t *hd_count_entries(hd_lowering *l);
/* allocate.c: by virtual register; all zeros for one that is never mentioned. */
hd_interval *hd_find_intervals(hd_lowering *l);
/* registers.c: the words that may be live in a routine that needs `pressure` as it is written. */
uint32_t hd_register_budget(const hd_lowering *l, uint32_t pressure);
uint32_t hd_count_registers(const hd_lowering *l);
/* bundles.c: of a fused or merged bundle, from whose nodes it takes the counts. */
hd_node hd_take_leader(hd_lowering *l, hd_node *first);

/* What an operation was made from. */
typedef struct {
    const hd_node *node; /* which need not be among the routine's, as a leader is not */
    uint32_t position;   /* among those, of the one that it stands at or before */
} hd_emitted;
/* batches.c: readies a basic block's operations to run. `emitted` has an entry for each. */
void hd_form_batches(const hd_routine *r, hd_instruction *ops, const hd_emitted *emitted,
                     size_t count);

/* ---- order.c ---- */

/* After a node's values have changed. One with a fixed slot loses its role. */
void hd_note_registers(hd_node *node);
void hd_count_uses(hd_routine *r);

/* By register, in a pass over the nodes: 1 more than the last so far, or 0. */
typedef struct {
    uint32_t *last_writes, *last_mentions;
} hd_history;
hd_history hd_new_history(hd_lowering *l);
void hd_note_mentions(const hd_history *history, const hd_node *node, uint32_t index);

/* For each node its own number. */
uint32_t *hd_new_ranks(hd_lowering *l);
/* Sorts the nodes by rank, and stably. Their blocks must come out in order, and none empty. */
void hd_rearrange(hd_lowering *l, const uint32_t *ranks);
/* Works out `first` and `end` from the nodes' blocks. */
void hd_bound_blocks(hd_routine *r);

/* ---- Nodes ---- */

/* A node's guard is its value number HD_MAX_OPERANDS. */
enum { HD_NODE_VALUES = HD_MAX_OPERANDS + 1 };

static inline hd_value *hd_value_at(hd_node *node, unsigned index)
{
    return index < HD_MAX_OPERANDS ? &node->values[index] : &node->guard;
}

static inline uint64_t hd_register_at(const hd_node *node, uint64_t index)
{
    return index < HD_MAX_OPERANDS ? node->values[index].bits : node->guard.bits;
}

/* But for negation. */
static inline bool hd_same_value(hd_value a, hd_value b)
{
    return a.kind == b.kind && a.file == b.file && a.bits == b.bits;
}

static inline bool hd_varies(const hd_routine *r, hd_value value)
{
    return value.kind == HD_FIXED || (value.kind == HD_VIRTUAL && r->varies[value.bits]);
}

static inline unsigned hd_instructions_of(const hd_node *node)
{
    return node->op.counted + node->op.folded;
}

/* The one whose cost a node or its bundle has. */
static inline const hd_node *hd_leading_node(const hd_node *first)
{
    const hd_node *node = first;
    while (first->bundle == HD_FUSED && !node->sets_cost)
        node++;
    return node;
}

static inline bool hd_can_move(const hd_node *node)
{
    return node->role >= HD_ROLE_ACCESS;
}

/* shfl, vote, mma and their like, until hd_price has fixed some in their places. */
static inline bool hd_is_exchange(const hd_node *node)
{
    return node->role == HD_ROLE_MOVABLE && node->op.base.cost != HD_COST_MEMORY;
}

static inline bool hd_is_plain_load(const hd_node *node)
{
    return node->role == HD_ROLE_ACCESS && node->op.choice[HD_ACCESS_KIND] == HD_LOAD &&
           !node->is_ordered;
}

/* A bit for each hd_space in which an access may meet another. */
static inline uint32_t hd_spaces_of(const hd_node *node)
{
    const hd_space space = node->op.choice[HD_ACCESS_SPACE];
    if (node->is_ordered || space == HD_GENERIC)
        return UINT32_MAX;
    return node->is_read_only || space == HD_CONST || space == HD_PARAM ? 0 : 1U << space;
}
