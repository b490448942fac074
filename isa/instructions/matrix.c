/* mma: the tensor cores' matrix products, D = A * B + C, with operands spread over a warp.
 * Results are an H200's bits. Not implemented: block-scaled products.
 *
 * All shapes but m8n8k4 of f16 share one layout. Cut A's rows and B's columns into words, the size
 * of a register. Lane 4g + q then holds word 4c + q of B's column g in register c; the same word of
 * A's row g + 8h in register c * halves + h; and elements 2q and 2q + 1 of that row of C and D. */
#include "isa/instructions/aligned.h"
#include "isa/instructions/rounding.h"
#include "isa/instructions/sums.h"

/* The pattern's choices, and three that refine adds. */
enum { A_LAYOUT, B_LAYOUT, A_TYPE, B_TYPE, MODIFIER, HALVES, CHUNKS, SPARSE };
enum { BIT_OPERATION = A_TYPE, C_TYPE = A_TYPE, ROUNDING = A_TYPE }; /* in rows without types */
enum { ROW_MAJOR, COLUMN_MAJOR };

/* ---- Between registers and matrices ---- */

static unsigned accumulator_registers(const hd_instruction *op)
{
    return op->choice[HALVES] * (op->types[0] == HD_F16 ? 1U : 2U);
}

static void read_matrices(const hd_warp_state *warp, const hd_instruction *op, matrices *restrict x)
{
    const size_t halves = op->choice[HALVES], chunks = op->choice[CHUNKS];
    unsigned operand = accumulator_registers(op);
    x->rows = halves * ROWS / 2;
    x->words = chunks * CHUNK_WORDS;
    x->is_sparse = op->choice[SPARSE];
    for (size_t chunk = 0; chunk < chunks; chunk++)
        for (size_t h = 0; h < halves; h++)
            hd_merge32((hd_row32 *)&x->a[place_in_a(h * ROWS / 2, chunk * CHUNK_WORDS)],
                       hd_read32(warp, op, operand++), HD_ALL_LANES);
    for (size_t chunk = 0; chunk < chunks << x->is_sparse; chunk++) {
        const hd_row32 *b = hd_read32(warp, op, operand++);
        EACH_COLUMN(n)
            for (size_t q = 0; q < CHUNK_WORDS; q++)
                x->b[(chunk * CHUNK_WORDS + q) * COLUMNS + n] = b->u[n * CHUNK_WORDS + q];
    }
    /* Each lane has two neighbours of a row of C, and the next lane the next two. */
    const unsigned shift = op->types[0] == HD_F16 ? 16 : 0;
    for (size_t h = 0; h < halves; h++, operand++) {
        const hd_row32 *even = hd_read32(warp, op, operand);
        const hd_row32 *odd = shift ? even : hd_read32(warp, op, ++operand);
        EACH_OF(i, HD_LANES) {
            x->c[2 * (h * HD_LANES + i)] = even->u[i];
            x->c[2 * (h * HD_LANES + i) + 1] = odd->u[i] >> shift;
        }
    }
}

static unsigned metadata_operand(const hd_instruction *op)
{
    return 2 * accumulator_registers(op) + (op->choice[HALVES] + 2U) * op->choice[CHUNKS];
}

/* A word of a sparse A stands for two, and its metadata says with two bits for each of its halves,
 * or each of its bytes, which of four that is. A 32-bit element is two halves, and two of 4 bits
 * are a byte. In the lanes that the selector names, a register of metadata covers four words: of
 * rows g and g + 8 for halves, or of one of them for bytes. */
static void pick_factors(const hd_warp_state *warp, const hd_instruction *op, matrices *x,
                         unsigned bits)
{
    const hd_row32 *metadata = hd_read32(warp, op, metadata_operand(op));
    const unsigned selector = hd_read32(warp, op, metadata_operand(op) + 1)->u[0];
    const unsigned lanes_per_chunk = 16 / bits, parts = 32 / bits;
    for (size_t m = 0; m < ROWS; m++) {
        for (size_t w = 0; w < x->words; w++) {
            const size_t lane =
                m % 8 * 4 + (selector * op->choice[CHUNKS] + w / 4) * lanes_per_chunk;
            const uint32_t indices = bits == 8 ? metadata->u[lane + m / 8] >> (w % 4 * 8)
                                               : metadata->u[lane] >> (m / 8 * 16 + w % 4 * 4);
            uint32_t picked[COLUMNS] = {0};
            for (unsigned k = 0; k < parts; k++) {
                const unsigned bit = (k / 2 * 4 + (indices >> 2 * k & 3)) * bits;
                EACH_COLUMN(n)
                    picked[n] |=
                        (x->b[(2 * w + bit / 32) * COLUMNS + n] >> bit % 32 & ((1U << bits) - 1))
                        << k * bits;
            }
            memcpy(&x->picked[m][w * COLUMNS], picked, sizeof picked);
        }
    }
}

static void write_result(hd_warp_state *warp, const hd_instruction *op, const matrices *restrict x)
{
    for (unsigned h = 0; h < op->choice[HALVES]; h++) {
        hd_row32 even, odd;
        hd_split_words(&even, &odd, (const hd_row64 *)x->c + h);
        if (op->types[0] == HD_F16) {
            HD_EACH_LANE(i)
                even.u[i] |= odd.u[i] << 16;
            hd_write32(warp, op, h, HD_ALL_LANES, &even);
        } else {
            hd_write32(warp, op, 2 * h, HD_ALL_LANES, &even);
            hd_write32(warp, op, 2 * h + 1, HD_ALL_LANES, &odd);
        }
    }
}

/* ---- Floats of up to 32 bits ---- */

static void multiply_floats(const hd_instruction *op, matrices *x)
{
    const format f = op->types[1] == HD_F16 ? F16 : op->types[1] == HD_BF16 ? BF16 : TF32;
    add_floats(&(product){f, f, op->types[0] == HD_F16 ? F16 : F32, 0, f == TF32 ? 1 : 2}, x, x->c);
}

/* An H200 widens the elements to f16, takes the low and the high pair of each word in turn, and
 * adds a C of f32 last. */
static void multiply_bytes(const hd_instruction *op, matrices *x)
{
    uint32_t sums[ROWS * COLUMNS] = {0};
    const bool is_wide = op->types[0] == HD_F32;
    product p = {(format)(E4M3 + op->choice[A_TYPE]), (format)(E4M3 + op->choice[B_TYPE]),
                 is_wide ? F32 : F16, 0, 2};
    for (; p.shift < 32; p.shift += 16)
        add_floats(&p, x, is_wide ? sums : x->c);
    if (is_wide)
        EACH_OF(i, HD_COUNT(sums))
            x->c[i] = hd_float_bits(hd_canonical(hd_float(sums[i]) + hd_float(x->c[i])));
}

/* ---- Integers and bits ---- */

enum { MOST_FIELDS = 8 }; /* in a word */

static void split_fields(int32_t (*restrict to)[MAX_VALUES], const uint32_t *restrict words,
                         size_t lines, unsigned bits, uint32_t is_signed)
{
    for (unsigned j = 0; j * bits < 32; j++)
        EACH_OF(i, lines * COLUMNS)
            to[j][i] = hd_field(words[i], j * bits, bits, is_signed);
}

HD_INLINE void multiply_integers(const hd_instruction *op, matrices *x, unsigned bits)
{
    const size_t products = CHUNK_WORDS * 32 / bits;
    alignas(64) int32_t a[MOST_FIELDS][MAX_VALUES], b[MOST_FIELDS][MAX_VALUES];
    split_fields(a, x->a, x->words * x->rows / COLUMNS, bits, op->choice[A_TYPE]);
    for (size_t m = 0; m < x->rows; m++) {
        if (x->is_sparse || !m)
            split_fields(b, x->is_sparse ? x->picked[m] : x->b, x->words, bits, op->choice[B_TYPE]);
        int32_t sums[COLUMNS] = {0};
        for (size_t first = 0; first < x->words; first += CHUNK_WORDS)
            EACH_COLUMN(n) {
#pragma GCC unroll 32
                for (size_t k = 0; k < products; k++)
                    sums[n] += a[k / CHUNK_WORDS][place_in_a(m, first) + k % CHUNK_WORDS] *
                               b[k / CHUNK_WORDS][(first + k % CHUNK_WORDS) * COLUMNS + n];
            }
        EACH_COLUMN(n) {
            uint32_t c = x->c[m * COLUMNS + n], sum = (uint32_t)sums[n], d = c + sum;
            uint32_t saturates = ((c ^ d) & (sum ^ d)) >> 31 & op->choice[MODIFIER];
            x->c[m * COLUMNS + n] = saturates ? INT32_MAX + (c >> 31) : d;
        }
    }
}

static void multiply_8(const hd_instruction *op, matrices *x)
{
    multiply_integers(op, x, 8);
}

static void multiply_4(const hd_instruction *op, matrices *x)
{
    multiply_integers(op, x, 4);
}

static void multiply_1(const hd_instruction *op, matrices *x)
{
    const bool is_xor = op->choice[BIT_OPERATION];
    for (size_t m = 0; m < x->rows; m++)
        for (size_t w = 0; w < x->words; w++)
            EACH_COLUMN(n) {
                const uint32_t a = x->a[place_in_a(m, w)], b = x->b[w * COLUMNS + n];
                x->c[m * COLUMNS + n] += hd_count_bits(is_xor ? a ^ b : a & b);
            }
}

/* ---- f64: a chain of fused multiply-adds ---- */

HD_HANDLER(multiply_doubles)
{
    const unsigned halves = op->choice[HALVES], chunks = op->choice[CHUNKS];
    const unsigned first_a = 2 * halves, first_b = first_a + halves * chunks;
    hd_row64 d[4];
    for (unsigned j = 0; j < 2 * halves; j++) {
        d[j] = *hd_read64(warp, op, first_b + chunks + j);
        for (unsigned k = 0; k < 4 * chunks; k++) {
            const hd_row64 *a = hd_read64(warp, op, first_a + k / 4 * halves + j / 2);
            const hd_row64 *b = hd_read64(warp, op, first_b + k / 4);
            HD_EACH_LANE(i) {
                double x = a->f[i / 4 * 4 + k % 4], y = b->f[(i % 4 * 2 + j % 2) * 4 + k % 4];
                d[j].f[i] = hd_propagate(fma(x, y, d[j].f[i]), y, d[j].f[i], x);
            }
        }
    }
    for (unsigned j = 0; j < 2 * halves; j++)
        hd_write64(warp, op, j, lanes, &d[j]);
}

/* ---- m8n8k4 of f16: Volta's four products, each among lanes 4p to 4p + 3 and those 16 above ----
 */

enum { QUAD_PRODUCTS = 4, QUAD_TERMS = 4 };

/* Row i gets each lane's half number i. */
static void widen_halves(hd_row32 *to, const hd_warp_state *warp, const hd_instruction *op,
                         unsigned first, unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        widen(to[i].f, hd_read32(warp, op, first + i / 2)->u, HD_LANES, i % 2 * 16, F16);
}

/* Element k of line `line`, a row of A or a column of B, in product number `p`. */
HD_INLINE float factor_at(const hd_row32 *halves, bool holds_lines, size_t p, size_t line, size_t k)
{
    const size_t group = p * 4 + line / 4 * 16;
    return holds_lines ? halves[k].f[group + line % 4] : halves[line % 4].f[group + k];
}

static void multiply_quads(float (*restrict sums)[COLUMNS][COLUMNS], const hd_warp_state *warp,
                           const hd_instruction *op, unsigned first)
{
    const bool a_by_rows = op->choice[A_LAYOUT] == ROW_MAJOR,
               b_by_columns = op->choice[B_LAYOUT] == COLUMN_MAJOR;
    hd_row32 a[QUAD_TERMS], b[QUAD_TERMS];
    widen_halves(a, warp, op, first, QUAD_TERMS);
    widen_halves(b, warp, op, first + 2, QUAD_TERMS);
    for (size_t p = 0; p < QUAD_PRODUCTS; p++) {
        float b_rows[QUAD_TERMS][COLUMNS];
        for (size_t k = 0; k < QUAD_TERMS; k++)
            for (size_t n = 0; n < COLUMNS; n++)
                b_rows[k][n] = factor_at(b, b_by_columns, p, n, k);
        EACH_OF(m, COLUMNS) {
            float a_row[QUAD_TERMS];
            for (size_t k = 0; k < QUAD_TERMS; k++)
                a_row[k] = factor_at(a, a_by_rows, p, m, k);
            EACH_COLUMN(n) {
                float sum = 0;
                for (size_t k = 0; k < QUAD_TERMS; k++)
                    sum += a_row[k] * b_rows[k][n];
                sums[p][m][n] = sum;
            }
        }
    }
}

static void multiply_in_quads(hd_warp_state *warp, const hd_instruction *op)
{
    const bool is_wide = op->types[0] == HD_F32, has_wide_c = is_wide && !op->choice[C_TYPE];
    const unsigned results = is_wide ? 8 : 4, first_c = results + 4;
    float sums[QUAD_PRODUCTS][COLUMNS][COLUMNS];
    hd_row32 c[COLUMNS], d[COLUMNS];
    multiply_quads(sums, warp, op, results);
    if (!has_wide_c)
        widen_halves(c, warp, op, first_c, COLUMNS);
    for (unsigned j = 0; j < COLUMNS; j++) {
        const float *wide_c = has_wide_c ? hd_read32(warp, op, first_c + j)->f : NULL;
        HD_EACH_LANE(i) {
            const unsigned row = is_wide ? (i & 1) + (j & 2) : i % 4;
            const unsigned column = is_wide ? (j & 5) + (i & 2) : j;
            d[j].f[i] = sums[i / 4 % 4][i / 16 * 4 + row][column] +
                        (has_wide_c ? wide_c[i] : c[column].f[(i & 28) + row]);
        }
    }
    for (size_t r = 0; r < results; r++) {
        hd_row32 *result = hd_result(warp, op, (unsigned)r);
        if (is_wide)
            HD_EACH_LANE(i)
                result->f[i] = hd_canonical(d[r].f[i]);
        else
            HD_EACH_LANE(i)
                result->u[i] = hd_to_f16(d[2 * r].f[i]) | hd_to_f16(d[2 * r + 1].f[i]) << 16;
    }
}

/* ---- Steps ---- */

static void multiply_words(hd_warp_state *warp, const hd_instruction *op,
                           void (*multiply)(const hd_instruction *op, matrices *x))
{
    matrices x;
    read_matrices(warp, op, &x);
    if (x.is_sparse)
        pick_factors(warp, op, &x, op->choice[SPARSE]);
    multiply(op, &x);
    write_result(warp, op, &x);
}

/* A step of the tensor unit is 256 multiply-adds of f16, which use up half a register of A. Other
 * types take as long for as many bits, but f64 takes a step for every 16 multiply-adds. */
enum { STEPS_b32 = 2, STEPS_f64 = 16 }; /* for each register of A */

static bool find_shape(hd_instruction *op)
{
    int registers = op->base.count / (op->types[0] == HD_F64 ? STEPS_f64 : STEPS_b32);
    op->choice[HALVES] = registers > 1 ? 2 : 1;
    op->choice[CHUNKS] = (uint8_t)(registers / op->choice[HALVES]);
    return op->choice[A_LAYOUT] == ROW_MAJOR && op->choice[B_LAYOUT] == COLUMN_MAJOR;
}

/* Sets the choice SPARSE to the `bits` that an index in the metadata stands for. */
static bool is_valid_selector(hd_decoding *decoding, unsigned bits)
{
    hd_instruction *op = decoding->op;
    const unsigned selector = metadata_operand(op) + 1, lanes = op->choice[CHUNKS] * 16U / bits;
    op->choice[SPARSE] = (uint8_t)bits;
    return decoding->constants >> selector & 1 && decoding->value[selector] < 4 / lanes;
}

#define PRODUCT(name, work)                                         \
    HD_ALIGNED_HANDLER(name, "mma")                                 \
    {                                                               \
        work;                                                       \
        return 0;                                                   \
    }                                                               \
    static bool name##_shape(hd_decoding *decoding)                 \
    {                                                               \
        return name##_refine(decoding) && find_shape(decoding->op); \
    }

PRODUCT(floats, multiply_words(warp, op, multiply_floats))
PRODUCT(bytes, multiply_words(warp, op, multiply_bytes))
PRODUCT(integers_8, multiply_words(warp, op, multiply_8))
PRODUCT(integers_4, multiply_words(warp, op, multiply_4))
PRODUCT(single_bits, multiply_words(warp, op, multiply_1))
PRODUCT(doubles, hd_compute_rounded(warp, op, HD_ALL_LANES, multiply_doubles, op->choice[ROUNDING]))

#define SPARSE_PRODUCT(name, bits)                                          \
    static bool name##_sparse(hd_decoding *decoding)                        \
    {                                                                       \
        return name##_shape(decoding) && is_valid_selector(decoding, bits); \
    }

SPARSE_PRODUCT(floats, 16)
SPARSE_PRODUCT(bytes, 8)
SPARSE_PRODUCT(integers_8, 8)
SPARSE_PRODUCT(integers_4, 8)

HD_ALIGNED_HANDLER(quads, "mma")
{
    multiply_in_quads(warp, op);
    return 0;
}

#define V1(type) "{" type "} "
#define V2(type) "{" type " " type "} "
#define V4(type) "{" type " " type " " type " " type "} "
#define V8(type) "{" type " " type " " type " " type " " type " " type " " type " " type "} "
#define MMA "mma.sync.aligned.row|col.row|col."

/* `a`, `b` and `c` count registers, and those of A and B are of the type `word`. */
#define FORM(rest, handler, word, a, b, type, c)                                            \
    HD_FORM(MMA rest, V##c("=" #type) V##a(#word) V##b(#word) V##c(#type), handler, TENSOR, \
            (a)*STEPS_##word, 1, .refine = handler##_shape)
#define SPARSE_FORM(rest, handler, a, type, c)                                              \
    HD_FORM(MMA rest ".sp|sp::ordered_metadata",                                            \
            V##c("=" #type) V##a("b32") V##a("b32") V##c(#type) "b32 u32", handler, TENSOR, \
            (a)*STEPS_b32, 1, .refine = handler##_sparse)
#define SPARSE_FORMS(types, handler, small, large, type, c) \
    SPARSE_FORM(small "." types, handler, 2, type, c),      \
        SPARSE_FORM(large "." types, handler, 4, type, c)
#define FP8 "e4m3|e5m2.e4m3|e5m2"
#define F32_FORM(rest, handler, a, b) FORM(rest, handler, b32, a, b, f32, 4)
#define F64_FORM(shape, a, b, c) \
    FORM(shape ".f64.f64.f64.f64.rn|rz|rm|rp?", doubles, f64, a, b, f64, c)
#define INTEGER_FORMS(types, handler, small, medium, large)         \
    FORM(small ".s32.s32." types, handler, b32, 1, 1, s32, 2),      \
        FORM(medium ".s32.s32." types, handler, b32, 2, 1, s32, 4), \
        FORM(large ".s32.s32." types, handler, b32, 4, 2, s32, 4)
#define QUAD_FORM(types, d_type, d, c_type, c)                                               \
    HD_FORM(MMA "m8n8k4." types, V##d("=" #d_type) V2("b32") V2("b32") V##c(#c_type), quads, \
            TENSOR, 4, 1, .refine = quads_refine)

HD_FAMILY(
    matrix, F32_FORM("m16n8k8.f32.f16.f16.f32", floats, 2, 1),
    F32_FORM("m16n8k16.f32.f16.f16.f32", floats, 4, 2),
    FORM("m16n8k8.f16.f16.f16.f16", floats, b32, 2, 1, b32, 2),
    FORM("m16n8k16.f16.f16.f16.f16", floats, b32, 4, 2, b32, 2),
    F32_FORM("m16n8k8.f32.bf16.bf16.f32", floats, 2, 1),
    F32_FORM("m16n8k16.f32.bf16.bf16.f32", floats, 4, 2),
    F32_FORM("m16n8k4.f32.tf32.tf32.f32", floats, 2, 1),
    F32_FORM("m16n8k8.f32.tf32.tf32.f32", floats, 4, 2),
    F32_FORM("m16n8k16.f32." FP8 ".f32", bytes, 2, 1),
    F32_FORM("m16n8k32.f32." FP8 ".f32", bytes, 4, 2),
    FORM("m16n8k16.f16." FP8 ".f16", bytes, b32, 2, 1, b32, 2),
    FORM("m16n8k32.f16." FP8 ".f16", bytes, b32, 4, 2, b32, 2),
    SPARSE_FORMS("f32.f16.f16.f32", floats, "m16n8k16", "m16n8k32", f32, 4),
    SPARSE_FORMS("f16.f16.f16.f16", floats, "m16n8k16", "m16n8k32", b32, 2),
    SPARSE_FORMS("f32.bf16.bf16.f32", floats, "m16n8k16", "m16n8k32", f32, 4),
    SPARSE_FORMS("f32.tf32.tf32.f32", floats, "m16n8k8", "m16n8k16", f32, 4),
    SPARSE_FORMS("s32.s32.u8|s8.u8|s8.satfinite?", integers_8, "m16n8k32", "m16n8k64", s32, 4),
    SPARSE_FORMS("s32.s32.u4|s4.u4|s4.satfinite?", integers_4, "m16n8k64", "m16n8k128", s32, 4),
    SPARSE_FORM("m16n8k64.f32." FP8 ".f32", bytes, 4, f32, 4), F64_FORM("m8n8k4", 1, 1, 2),
    F64_FORM("m16n8k4", 2, 1, 4), F64_FORM("m16n8k8", 4, 2, 4), F64_FORM("m16n8k16", 8, 4, 4),
    INTEGER_FORMS("u8|s8.u8|s8.satfinite?", integers_8, "m8n8k16", "m16n8k16", "m16n8k32"),
    INTEGER_FORMS("u4|s4.u4|s4.satfinite?", integers_4, "m8n8k32", "m16n8k32", "m16n8k64"),
    INTEGER_FORMS("b1.b1.and|xor.popc", single_bits, "m8n8k128", "m16n8k128", "m16n8k256"),
    QUAD_FORM("f32.f16.f16.f32", f32, 8, f32, 8), QUAD_FORM("f16.f16.f16.f16", b32, 4, b32, 4),
    QUAD_FORM("f32.f16.f16.f32|f16", f32, 8, b32, 4));
