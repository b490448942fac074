/* A machine instruction, decoded once however often it was executed. */
#pragma once

#include "base/arena.h"
#include "base/list.h"
#include "isa/trace/lines.h"
#include "isa/warp.h"

/* What replaying it takes, beyond the time. */
typedef enum {
    HD_SASS_COMPUTE,
    HD_SASS_BRANCH,
    HD_SASS_BARRIER,
    HD_SASS_FENCE,
    HD_SASS_ACCESS,
    HD_SASS_COPY,   /* LDGSTS: an asynchronous copy to shared memory */
    HD_SASS_COMMIT, /* LDGDEPBAR: closes a group of copies */
    HD_SASS_AWAIT,  /* DEPBAR: waits for all but the latest groups */
    HD_SASS_ROLES
} hd_sass_role;

typedef enum {
    HD_SASS_GLOBAL,
    HD_SASS_SHARED,
    HD_SASS_LOCAL,
    HD_SASS_GENERIC,
    HD_SASS_UNRECORDED, /* constants, textures, surfaces: the tracer gives no address */
} hd_sass_space;

/* The scoreboard: a ring of entries for a warp's copies in flight, and then R0 to R254. */
enum {
    HD_SASS_COPIES = 32,
    HD_SASS_FIRST_COPY = HD_NO_RESULT + 1,
    HD_SASS_FIRST_REGISTER = HD_SASS_FIRST_COPY + HD_SASS_COPIES,
    HD_SASS_RZ = 255,
    HD_SASS_ENTRIES = HD_SASS_FIRST_REGISTER + HD_SASS_RZ,
};

typedef struct hd_sass {
    hd_op op;
    uint32_t pc, next_pc;
    uint8_t role;                          /* an hd_sass_role */
    uint8_t space;                         /* an hd_sass_space */
    uint8_t kind, caching, size, operands; /* as in hd_access */
    uint8_t fence;                         /* HD_RELEASES, HD_ACQUIRES or neither */
    bool has_addresses;
    hd_lanes address_lanes; /* those whose address counts */

    /* The part of the line that is the same in every execution, by which it is found again. */
    const char *text;
    size_t length;
    const struct hd_sass *next_in_bucket;
} hd_sass;

enum { HD_SASS_MAX_OPCODE = 96 };

/* An opcode's effects on registers, which the tracer leaves out: it names only the first of each
 * operand. */
typedef struct {
    uint8_t result, sources; /* registers in each */
    uint8_t address;         /* in the first source of a memory instruction */
} hd_sass_widths;

/* Fills in what follows from an opcode with its modifiers, given as ".LDG.E.64." in capitals. False
 * if it is unknown. */
bool hd_sass_classify(const char *opcode, hd_sass *sass, hd_sass_widths *widths);

/* The instructions of one kernel. A zeroed table is empty. */
typedef struct {
    hd_arena arena;
    const hd_sass **buckets;
    size_t count;
    HD_LIST(const hd_sass *) listed; /* by op.index - 1; index 0 stands for no instruction */
    uint32_t target;                 /* 70 for sm_70 */
} hd_sass_table;

/* Takes a line from its destination count to its memory width. A copy comes as HD_SASS_COPIES in a
 * row, one for each entry of the ring. The message names no place. */
const hd_sass *hd_sass_decode(hd_sass_table *table, uint32_t pc, hd_text *text, hd_error *error);
