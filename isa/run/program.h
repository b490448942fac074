/* A lowered kernel: what isa/lower/ makes, and isa/run/ and the instruction families execute. */
#pragma once

#include "isa/special.h"
#include "isa/syntax.h"

/* Generic addresses of a kernel's parameters. */
#define HD_ARGUMENT_WINDOW UINT64_C(0x2f0300000000)
#define HD_WINDOW_BYTES (UINT64_C(1) << 32)

/* Where values are kept. Rows of each width have their own file, so that lanes on different paths
 * can use one row for different values. */
typedef enum { HD_PREDICATES, HD_ROWS32, HD_ROWS64, HD_FILES } hd_file;

static inline size_t hd_slot_bytes(hd_file file)
{
    return file == HD_PREDICATES ? sizeof(hd_lanes) : sizeof(hd_row32) * file;
}

/* Gives all lanes of a slot one value. */
static inline void hd_fill_slot(void *slot, hd_file file, uint64_t value)
{
    if (file == HD_PREDICATES)
        *(hd_lanes *)slot = value ? HD_ALL_LANES : 0;
    else if (file == HD_ROWS32)
        HD_EACH_LANE(i)
            ((hd_row32 *)slot)->u[i] = (uint32_t)value;
    else
        HD_EACH_LANE(i)
            ((hd_row64 *)slot)->u[i] = value;
}

/* A value that is the same for a whole launch. */
typedef struct {
    uint32_t index; /* an offset in the arguments, or an hd_special */
    uint8_t size;   /* of an argument; 0 for a special register */
    uint8_t is_signed, component, unused;
} hd_uniform;

typedef struct {
    hd_uniform value;
    hd_file file;
    uint32_t offset; /* in the block */
} hd_uniform_row;

typedef struct {
    hd_kernel base;
    const hd_ptx *ptx;
    const hd_instruction *entry;
    const hd_instruction *exit; /* where a warp's lanes gather to end together, or NULL */
    const uint8_t *copies;      /* by operation: which copy of an unrolled loop it is in, or 0 */
    char *constants;
    const hd_uniform_row *uniforms;
    hd_range *constant_operands; /* see isa/constants.h */
    uint32_t op_count, uniform_count, constant_operand_count;
    uint32_t shared_offset; /* in the block: after its header and uniform rows */
    uint32_t warp_bytes;    /* an hd_warp_state with its registers */
    bool has_reserved_shared;
    bool has_real_registers; /* base.registers is what ptxas gave */
} hd_program;

extern const hd_source hd_ptx_source;

/* ---- Control flow ----
 * A branch's `detail` is its target, and that of brx.idx or a call is an hd_targets. A branch's
 * `offset` counts the operations from it to where its lanes meet again, or is 0 if they do not. */

enum { HD_LOOP_CHOICE = HD_MAX_CHOICES - 1 }; /* a branch's hd_loop */
typedef enum { HD_NO_LOOP, HD_PLAIN_LOOP, HD_POLLING_LOOP } hd_loop;

typedef struct {
    uint32_t offset, count; /* of slots in a warp */
} hd_slots;

typedef struct {
    uint64_t key; /* the index of brx.idx, or a function's address */
    const hd_instruction *op;
} hd_target;

typedef struct {
    bool saves;               /* the call may come back to its own function... */
    hd_slots saved[HD_FILES]; /* ...which would then overwrite these */
    uint32_t count;
    hd_target items[];
} hd_targets;

/* PTX numbers its barriers; sst and barrier.cluster each have one more. */
enum { HD_BARRIERS = 16, HD_SPARSE_BARRIER = HD_BARRIERS, HD_CLUSTER_BARRIER, HD_ALL_BARRIERS };

/* ---- Memory ----
 * Operand 0 is the address, and results follow it. Lowering fills in these choices. */

enum {
    HD_ACCESS_KIND,
    HD_ACCESS_SPACE,
    HD_ACCESS_CACHING,
    HD_ACCESS_ATOMIC,
    HD_ACCESS_ELEMENT_BYTES,
    HD_ACCESS_ELEMENTS,
    HD_ACCESS_VALUES,      /* the first operand that goes to memory */
    HD_ACCESS_VALUE_COUNT, /* and how many do */
    HD_ACCESS_WIDE,        /* bit i: element i is in a 64-bit row */
    HD_ACCESS_WIDE_ADDRESS,
    HD_ACCESS_SIGNED,
    HD_ACCESS_HINT /* which of the block's remembered allocations to try first */
};
enum { HD_ACCESS_HINTS = 16 };
/* Other instructions with an address have only HD_ACCESS_WIDE_ADDRESS, and this after it. */
enum { HD_ADDRESS_IS_GENERIC = HD_ACCESS_WIDE_ADDRESS + 1 };

/* Bytes for each lane. */
HD_INLINE uint32_t hd_access_size(const hd_instruction *op)
{
    return op->choice[HD_ACCESS_ELEMENT_BYTES] * op->choice[HD_ACCESS_ELEMENTS];
}

/* The `detail` of the operation that finds each lane's address in a matrix. */
typedef struct {
    uint8_t row[HD_LANES], byte[HD_LANES];
    uint32_t element_bits; /* the unit of the stride between rows */
} hd_lane_places;

/* Shared memory that CUDA's own headers use, as cooperative groups do for tiles of several warps.
 * It follows the launch's, starts as zeros, and is there only for kernels that ask where it is. */
enum { HD_RESERVED_SHARED_BYTES = 1024, HD_RESERVED_SHARED_SECOND_OFFSET = 64 };

/* An access's `detail`. */
typedef struct {
    void (*complete)(hd_warp_state *warp, const hd_instruction *op, hd_lanes lanes,
                     const uint8_t *data);
    /* The two halves of a load from shared memory that is in a batch. */
    hd_step_function *announce;
    hd_compute_function *compute;
} hd_completion;

/* An hd_atomic is an operation plus a number format. */
enum {
    HD_ATOMIC_ADD,
    HD_ATOMIC_MIN,
    HD_ATOMIC_MAX,
    HD_ATOMIC_INC,
    HD_ATOMIC_DEC,
    HD_ATOMIC_AND,
    HD_ATOMIC_OR,
    HD_ATOMIC_XOR,
    HD_ATOMIC_EXCH,
    HD_ATOMIC_CAS,
    HD_ATOMIC_OPERATION = 0x0f,

    HD_ATOMIC_UNSIGNED = 0x00,
    HD_ATOMIC_SIGNED = 0x10,
    HD_ATOMIC_F16 = 0x20,
    HD_ATOMIC_BF16 = 0x30,
    HD_ATOMIC_F32 = 0x40,
    HD_ATOMIC_F64 = 0x50,
    HD_ATOMIC_FORMAT = 0x70,

    HD_ATOMIC_IN_SHARED = 0x80 /* where floats add as in the SM, not as at L2 */
};
