/* ldmatrix, stmatrix and movmatrix, on 8 x 8 matrices of 16-bit elements. In a register, lane i
 * holds word i % 4 of row i / 4. In shared memory, lane 8m + r names row r of matrix m. */
#include "isa/instructions/aligned.h"

enum { SIDE = 8, ROW_BYTES = 16 };
/* Choices. Between them is the state space, which lowering replaces by an hd_space. */
enum { MATRICES, TRANSPOSES = HD_ACCESS_SPACE + 1 };

/* In these, a matrix is its rows one after another, which is also a register's lanes. */
static void transpose(hd_row32 *matrix)
{
    uint16_t from[SIDE][SIDE], to[SIDE][SIDE];
    memcpy(from, matrix, sizeof from);
    for (unsigned row = 0; row < SIDE; row++)
        for (unsigned column = 0; column < SIDE; column++)
            to[row][column] = from[column][row];
    memcpy(matrix, to, sizeof to);
}

/* Describes the access to the rows, or faults. Operand 0 is the address. */
static uint32_t find_rows(const hd_warp_state *warp, const hd_instruction *op, hd_step *step,
                          hd_access_kind kind)
{
    const char *name = kind == HD_LOAD ? "ldmatrix" : "stmatrix";
    const uint32_t bytes = hd_block_of(warp)->shared_bytes;
    hd_access *access = step->access;
    access->shared_lanes = (hd_lanes)hd_low_bits(SIDE << op->choice[MATRICES]);
    access->lanes = access->local_lanes = 0;
    access->kind = (uint8_t)kind;
    access->size = ROW_BYTES;
    HD_EACH_BIT(i, access->shared_lanes) {
        uint64_t offset = op->choice[HD_ACCESS_WIDE_ADDRESS] ? hd_read64(warp, op, 0)->u[i]
                                                             : hd_read32(warp, op, 0)->u[i];
        offset += (uint64_t)op->offset;
        offset =
            op->choice[HD_ACCESS_SPACE] == HD_SHARED ? (uint32_t)offset : offset - HD_SHARED_WINDOW;
        if (offset >= bytes || bytes - offset < ROW_BYTES)
            return hd_fault(warp, op, i, step, HD_ERROR_ILLEGAL_ADDRESS,
                            "illegal address: this row of %s is not within the block's %u bytes "
                            "of shared memory; check the index, and the state space",
                            name, bytes);
        if (offset % ROW_BYTES)
            return hd_fault(warp, op, i, step, HD_ERROR_MISALIGNED,
                            "misaligned address: a row of %s at shared address 0x%x; the address "
                            "must be a multiple of 16",
                            name, (uint32_t)offset);
        access->shared_offset[i] = (uint32_t)offset;
    }
    return HD_ACCESSED;
}

static uint8_t *row_at(const hd_warp_state *warp, const hd_step *step, unsigned matrix,
                       unsigned row)
{
    return hd_block_of(warp)->shared + step->access->shared_offset[matrix * SIDE + row];
}

HD_ALIGNED_HANDLER(load, "ldmatrix")
{
    if (find_rows(warp, op, step, HD_LOAD) & HD_FAULTED)
        return HD_FAULTED;
    for (unsigned m = 0; m < 1U << op->choice[MATRICES]; m++) {
        hd_row32 *d = hd_result(warp, op, 1 + m);
        for (unsigned row = 0; row < SIDE; row++)
            memcpy(&d->u[row * 4], row_at(warp, step, m, row), ROW_BYTES);
        if (op->choice[TRANSPOSES])
            transpose(d);
    }
    return HD_ACCESSED;
}

HD_ALIGNED_HANDLER(store, "stmatrix")
{
    if (find_rows(warp, op, step, HD_STORE) & HD_FAULTED)
        return HD_FAULTED;
    for (unsigned m = 0; m < 1U << op->choice[MATRICES]; m++) {
        hd_row32 matrix = *hd_read32(warp, op, 1 + m);
        if (op->choice[TRANSPOSES])
            transpose(&matrix);
        for (unsigned row = 0; row < SIDE; row++)
            memcpy(row_at(warp, step, m, row), &matrix.u[row * 4], ROW_BYTES);
    }
    return HD_ACCESSED;
}

HD_ALIGNED_HANDLER(move, "movmatrix")
{
    hd_row32 d = *hd_read32(warp, op, 1);
    transpose(&d);
    hd_write32(warp, op, 0, HD_ALL_LANES, &d);
    return 0;
}

#define ROWS ".sync.aligned.m8n8.x1|x2|x4.shared|shared::cta?.trans?.b16"

HD_FAMILY(fragments, HD_FORM("ldmatrix" ROWS, NULL, load, SHARED, 1, 1, .refine = load_refine),
          HD_FORM("stmatrix" ROWS, NULL, store, SHARED, 1, 1, .refine = store_refine),
          HD_FORM("movmatrix.sync.aligned.m8n8.trans.b16", "=b32 b32", move, SHUFFLE, 1, 1,
                  .refine = move_refine));
