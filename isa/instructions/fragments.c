/* ldmatrix, stmatrix and movmatrix, on 8 x 8 matrices of 16-bit elements. In a register, lane i
 * holds word i % 4 of row i / 4. In shared memory, lane 8m + r names row r of matrix m.
 * wmma has rows here, but isa/lower/wmma.c turns it into other instructions. */
#include "isa/instructions/aligned.h"
#include "isa/instructions/offsets.h"

enum { SIDE = 8, ROW_BYTES = 16 };
enum { MATRICES, SPACE, TRANSPOSES }; /* choices */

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
    const hd_shared_use use = {kind == HD_LOAD ? "ldmatrix" : "stmatrix", 0, kind, ROW_BYTES};
    return hd_find_shared(warp, op, (hd_lanes)hd_low_bits(SIDE << op->choice[MATRICES]), step, use);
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

HD_HANDLER(find_places)
{
    const hd_lane_places *places = op->detail;
    const hd_row32 *stride = hd_read32(warp, op, 2);
    hd_row64 wide;
    HD_EACH_LANE(i)
        wide.u[i] =
            (uint64_t)stride->u[i] * (places->row[i] * places->element_bits) / 8 + places->byte[i];
    if (op->types[0] == HD_U64) {
        const hd_row64 *base = hd_read64(warp, op, 1);
        HD_EACH_LANE(i)
            wide.u[i] += base->u[i];
        hd_write64(warp, op, 0, lanes, &wide);
    } else {
        hd_row32 narrow = *hd_read32(warp, op, 1);
        HD_EACH_LANE(i)
            narrow.u[i] += (uint32_t)wide.u[i];
        hd_write32(warp, op, 0, lanes, &narrow);
    }
}

#define K16 ".m16n16k16|m8n32k16|m32n8k16"
#define EXPANDED(pattern) HD_FORM("wmma.sync.aligned." pattern, NULL, NULL, TENSOR, 1, 1)
#define MOVED(pattern) EXPANDED(pattern ".global|shared|shared::cta?")
#define ACCUMULATOR(rest) MOVED("load.c.row|col" rest), MOVED("store.d.row|col" rest)
#define SUB_BYTE(rest) MOVED("load.a.row" rest), MOVED("load.b.col" rest)
#define PRODUCT(rest) EXPANDED("mma.row|col.row|col" rest)
#define ROWS ".sync.aligned.m8n8.x1|x2|x4.shared|shared::cta?.trans?.b16"

HD_FAMILY(fragments, HD_FORM("ldmatrix" ROWS, NULL, load, SHARED, 1, 1, .refine = load_refine),
          HD_FORM("stmatrix" ROWS, NULL, store, SHARED, 1, 1, .refine = store_refine),
          HD_FORM("movmatrix.sync.aligned.m8n8.trans.b16", "=b32 b32", move, SHUFFLE, 1, 1,
                  .refine = move_refine),
          HD_FORM("<places>.u32|u64", NULL, find_places, INT_MUL, 1, 1),
          MOVED("load.a|b.row|col" K16 ".f16|bf16|s8|u8"), MOVED("load.a|b.row|col.m16n16k8.tf32"),
          MOVED("load.a|b.row|col.m8n8k4.f64"), SUB_BYTE(".m8n8k32.s4|u4"),
          SUB_BYTE(".m8n8k128.b1"), ACCUMULATOR(K16 ".f16|f32|s32"), ACCUMULATOR(".m16n16k8.f32"),
          ACCUMULATOR(".m8n8k4.f64"), ACCUMULATOR(".m8n8k32|m8n8k128.s32"),
          PRODUCT(K16 ".f16|f32.f16|f32"), PRODUCT(K16 ".f32.bf16.bf16.f32"),
          PRODUCT(K16 ".s32.s8|u8.s8|u8.s32.satfinite?"), PRODUCT(".m16n16k8.f32.tf32.tf32.f32"),
          PRODUCT(".m8n8k4.rn|rz|rm|rp?.f64.f64.f64.f64"),
          EXPANDED("mma.row.col.m8n8k32.s32.s4|u4.s4|u4.s32.satfinite?"),
          EXPANDED("mma.and|xor.popc.row.col.m8n8k128.s32.b1.b1.s32"));
