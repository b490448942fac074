/* What the parts of the select stage share. All work on the current statement of an hd_lowering. */
#pragma once

#include "isa/lower/lower.h"

static inline hd_file hd_file_of(hd_type type)
{
    return type == HD_PRED ? HD_PREDICATES : hd_types[type].bits > 32 ? HD_ROWS64 : HD_ROWS32;
}

static inline hd_value hd_constant(hd_file file, uint64_t bits)
{
    return (hd_value){
        HD_CONSTANT, (uint8_t)file, false, {file == HD_ROWS32 ? (uint32_t)bits : bits}};
}

static inline hd_value hd_virtual(hd_file file, uint64_t number)
{
    return (hd_value){HD_VIRTUAL, (uint8_t)file, false, {number}};
}

/* ---- select.c ---- */

/* Whether the statement has this opcode, or this modifier. */
bool hd_is(const hd_statement *statement, const char *opcode);
bool hd_has(const hd_lowering *l, const char *modifier);
/* Fails unless the statement has this many operands. */
bool hd_takes(hd_lowering *l, uint32_t least, uint32_t most);

/* Appends a node under the statement's guard. It stays in place until the next is added. */
hd_node *hd_add_match(hd_lowering *l, const hd_match *match, unsigned results,
                      const hd_value *values, size_t count);
/* The same by spelling. The first `results` values are written. */
hd_node *hd_add_values(hd_lowering *l, const char *spelling, unsigned results,
                       const hd_value *values, size_t count);
#define hd_add(l, spelling, results, ...)                                \
    hd_add_values(l, spelling, results, (const hd_value[]){__VA_ARGS__}, \
                  sizeof((const hd_value[]){__VA_ARGS__}) / sizeof(hd_value))
/* A move, which cuts the value or extends it as `type` says if the two differ in width. */
void hd_add_copy(hd_lowering *l, hd_value to, hd_value from, hd_type type);

/* ---- operands.c ---- */

typedef enum { HD_EXACT, HD_OR_WIDER } hd_fit;

hd_value hd_temporary(hd_lowering *l, hd_file file);
hd_value hd_fixed(hd_lowering *l, uint32_t slot);
/* With HD_OR_WIDER, a register's value may be of a wider file than the type's. */
hd_value hd_source_value(hd_lowering *l, const hd_term *term, hd_type type, hd_fit fit);
hd_value hd_result_value(hd_lowering *l, const hd_term *term, hd_type type, hd_fit fit);
/* The value in another file: cut, or extended with zeros. */
hd_value hd_resized(hd_lowering *l, hd_value value, hd_file file);
/* The `count` terms of a vector, or the term itself for a count of 1. NULL after an error. */
const hd_term *hd_elements(hd_lowering *l, const hd_term *term, uint32_t count);
/* In the symbol's own state space, and of 64 bits. */
hd_value hd_address_of(hd_lowering *l, const hd_term *term);
void hd_read_special(hd_lowering *l, const hd_term *term, hd_value to);
hd_value hd_add_offset(hd_lowering *l, hd_value address, uint64_t offset);

/* ---- Instructions without a signature ---- */

typedef void hd_selector(hd_lowering *l, const hd_match *match);
hd_selector hd_select_move, hd_select_cvta, hd_select_policy;              /* moves.c */
hd_selector hd_select_access, hd_select_rows, hd_select_hint;              /* accesses.c */
hd_selector hd_select_branch, hd_select_exit, hd_select_barrier;           /* control.c */
hd_selector hd_select_call, hd_select_return;                              /* calls.c */
hd_selector hd_select_sparse_store;                                        /* sparse.c */
hd_selector hd_select_texture, hd_select_surface, hd_select_texture_query; /* textures.c */

hd_selector hd_select_copy, hd_select_space_test; /* accesses.c, moves.c */
hd_selector hd_select_video;                      /* video.c */
hd_selector hd_select_wmma;                       /* wmma.c */

/* An address operand. */
typedef struct {
    hd_value base;
    uint64_t offset;
    hd_space space;
} hd_location;

/* accesses.c: the state space among the statement's modifiers. */
hd_space hd_space_named(const hd_lowering *l);
/* accesses.c: where a term in brackets points. A variable's name settles a generic space. */
hd_location hd_location_of(hd_lowering *l, const hd_term *term, hd_space space);
/* accesses.c: tells a node that is no ld, st, atom or red about its address operand. */
void hd_set_location(hd_node *node, hd_location where);
/* accesses.c: a plain load or store of `count` elements. */
void hd_add_access(hd_lowering *l, hd_access_kind kind, hd_location where, hd_type type,
                   const hd_value *values, uint32_t count);
/* accesses.c: loads or stores one word of the thread's frame. */
void hd_add_frame_access(hd_lowering *l, hd_access_kind kind, uint64_t offset, hd_value word);
/* accesses.c: fails unless the term is a plain address in brackets. */
bool hd_is_address(hd_lowering *l, const hd_term *term);
/* sparse.c: the .sstarr array that an sst in this function uses. */
hd_term hd_sparse_array(hd_lowering *l, const hd_function *function);
/* calls.c: what a function does before its first statement. */
void hd_add_prologue(hd_lowering *l);

/* survey.c: the parts of a call. `callee` is a function's name or a register. */
typedef struct {
    const hd_term *callee;
    hd_term results, arguments;
    const hd_function *prototype;
    const hd_term *listed; /* by .calltargets, or NULL */
} hd_call;
bool hd_read_call(hd_lowering *l, hd_call *call);
/* services.c: whether the host provides the function. */
bool hd_is_service(const hd_call *call);
/* services.c: asks for it, with arguments and results in the fixed slots from `first_slot` on. */
void hd_add_request(hd_lowering *l, const hd_function *function, uint32_t first_slot);
/* The first function from number `*next` on that the call may reach, or NULL. */
const hd_function *hd_next_callee(const hd_lowering *l, const hd_call *call, size_t *next);
