/* A module as the parser leaves it: names are resolved, but instructions are still text. */
#pragma once

#include "base/list.h"
#include "isa/levels.h"
#include "isa/names.h"

/* Stated in docs/limits.md. */
enum {
    HD_MAX_TEXT_BYTES = 1 << 30,
    HD_MAX_NESTING = 100,
    HD_MAX_REGISTERS = 1 << 22, /* declared in one function */
    HD_MAX_PARAMETER_BYTES = 32764,
    HD_MAX_FRAME_BYTES = 512 << 10,
};
#define HD_MAX_DATA_BYTES (UINT64_C(1) << 38)

/* The address of function number i is HD_CODE_BASE + i * HD_CODE_STRIDE. */
#define HD_CODE_BASE UINT64_C(0x2f0400000000)
enum { HD_CODE_STRIDE = 16 };

typedef enum {
    HD_GENERIC,
    HD_GLOBAL,
    HD_CONST,
    HD_SHARED,
    HD_LOCAL,
    HD_PARAM,
    HD_REG,
    HD_OPAQUE /* textures, samplers and surfaces */
} hd_space;

typedef struct {
    uint32_t line, column;
} hd_place;

/* From .loc. `file` is the number that .file gave. */
typedef struct hd_origin {
    uint32_t file, line;
} hd_origin;

typedef struct hd_function hd_function;
typedef struct hd_symbol hd_symbol;
typedef struct hd_term hd_term;

typedef enum {
    HD_SYMBOL_VARIABLE, /* registers too */
    HD_SYMBOL_FUNCTION,
    HD_SYMBOL_LABEL,
    HD_SYMBOL_TARGETS,  /* .branchtargets or .calltargets */
    HD_SYMBOL_PROTOTYPE /* .callprototype */
} hd_symbol_kind;

struct hd_symbol {
    const char *name;
    hd_place place;
    hd_symbol_kind kind;
    hd_space space;
    hd_type type;
    uint32_t vector; /* elements of a .v2 or .v4, else 1 */
    uint32_t series; /* N of %r<N>, else 0 */
    uint32_t alignment;
    uint64_t size;
    bool is_sstarr; /* which is kept in shared memory */
    bool is_array, is_external, is_kernel_parameter, address_taken;
    /* A register's number, or that of the first word of a call's parameter; a shared variable's
     * number in the module; the statement that a label stands before. */
    uint32_t index;
    uint64_t offset; /* in the module's data, the function's frame or the kernel's arguments */
    hd_function *function; /* of a function or prototype */
    const hd_term *targets;
    hd_symbol *shadowed; /* what the name means outside this one's scope */
    uint32_t depth;      /* of its scope; 0 is the module */
    uint32_t unit;       /* the last of the linked files that declared it */
    bool is_internal;    /* to that file */
    bool is_weak;        /* another definition may take this one's place */
};

typedef enum {
    HD_TERM_NONE,
    HD_TERM_REGISTER, /* `value` is its number */
    HD_TERM_SPECIAL,  /* `value` is an hd_special, and `count` the component */
    HD_TERM_INTEGER,
    HD_TERM_FLOAT32, /* `value` holds the bits */
    HD_TERM_FLOAT64,
    HD_TERM_SYMBOL, /* plus `value` bytes */
    HD_TERM_SINK,
    HD_TERM_ADDRESS, /* [items[0] + value], with more items for textures */
    HD_TERM_VECTOR,  /* {items} */
    HD_TERM_LIST,    /* (items) */
    HD_TERM_SUM,     /* items[0] + value, of a register */
    HD_TERM_PAIR,    /* items[0]|items[1] */
    HD_TERM_PART,    /* a register with a video instruction's `selector`, or a minus if `count` */
} hd_term_kind;

/* An operand, or a part of one. */
struct hd_term {
    uint8_t kind, type; /* an hd_term_kind, and a register's hd_type */
    bool negated;
    uint32_t count;
    hd_place place;
    uint64_t value;
    union {
        const hd_symbol *symbol;
        const hd_term *items;
        const char *selector; /* without its dot, or NULL */
    };
};

typedef struct {
    const char *spelling; /* the opcode with its modifiers */
    const hd_term *guard, *operands;
    uint32_t operand_count;
    hd_place place;
    hd_origin origin;
    bool forbids_unrolling; /* by a .pragma before it */
} hd_statement;

typedef struct {
    hd_symbol **items;
    size_t count;
} hd_symbols;

struct hd_function {
    const char *name;
    hd_place place;
    uint32_t index; /* in the module */
    bool is_kernel, is_defined, address_taken;
    const hd_function *alias_of;
    hd_symbols results, parameters;
    uint32_t parameter_bytes; /* of a kernel */
    const hd_statement *statements;
    uint32_t statement_count, register_count;
    uint32_t frame_bytes, frame_alignment; /* of its .local variables */
    uint32_t max_registers, max_threads, min_blocks;
    uint32_t assembled_registers; /* what ptxas gave the kernel, or 0 if that is not known */
    uint32_t assembled_frame;     /* likewise, the bytes of its frame */
    hd_dim required_block;
    const hd_symbol *sstarr; /* the last .sstarr array that it declares, or NULL */
    const char *unsupported; /* a directive that changes its meaning, or NULL */
    const hd_kernel *kernel; /* once lowered */
};

/* Bytes of a variable's initial value. */
typedef struct {
    const hd_symbol *variable;
    uint64_t offset, size;
    size_t start;            /* in hd_ptx.initial_bytes */
    const hd_symbol *target; /* or else its address, plus `addend`, shifted right by `shift` */
    uint64_t addend;
    unsigned shift;
} hd_initial;

typedef struct {
    uint32_t number;
    const char *path;
} hd_source_file;

struct hd_ptx {
    hd_arena arena;
    const char *name;
    hd_level level;
    bool is_literal;      /* see hd_ptx_run_as_written */
    bool is_relocatable;  /* see hd_ptx_set_relocatable */
    bool loads_constants; /* see hd_ptx_load_constants */
    uint32_t target;
    uint32_t machine; /* see hd_ptx_set_machine; 0 stands for `target` */
    hd_names symbols;
    HD_LIST(hd_function *) functions, kernels;
    HD_LIST(hd_source_file) files;
    HD_LIST(hd_initial) initials;
    HD_LIST(uint8_t) initial_bytes;
    uint32_t shared_variables;
    const hd_symbol *sstarr; /* the last one declared outside any function, or NULL */
    uint64_t data_bytes, base;
    hd_names matches; /* the table rows found so far, by spelling */
};

/* The CUDA source file that an origin names, or NULL. `origin` may be NULL. */
const char *hd_origin_path(const hd_ptx *ptx, const hd_origin *origin);
/* The address of a function, or of a .global or .const variable. */
uint64_t hd_symbol_address(const hd_ptx *ptx, const hd_symbol *symbol);
/* The bits of a number as a value of `type`. False if it cannot be one. */
bool hd_term_bits(const hd_term *term, hd_type type, uint64_t *bits);
