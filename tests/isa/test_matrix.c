/* mma, ldmatrix, stmatrix and movmatrix. Layouts are the PTX manual's; the rules of rounding are
 * those that tests/silicon recorded on an H200. */
#include "tests/isa/numbers.h"
#include "tests/isa/snippet.h"

#include <stdio.h>
#include <stdlib.h>

/* ---- Small whole numbers, whose products are exact in every type ---- */

enum { MOST_K = 256, REGISTERS = 8 };
enum { A, B, C, D, OPERANDS };

typedef struct {
    unsigned m, k;
    const char *a_type, *b_type, *c_type, *d_type, *layouts, *suffix;
    unsigned selector; /* if the suffix has .sp */
} product;

/* A lane's registers, each in 64 bits. */
typedef uint64_t fragments[OPERANDS][REGISTERS];

static const char *type_of(const product *p, unsigned operand)
{
    return (const char *const[]){p->a_type, p->b_type, p->c_type, p->d_type}[operand];
}

static bool is_quad(const product *p)
{
    return p->m == 8 && !strcmp(p->a_type, "f16");
}

static bool is_sparse(const product *p)
{
    return strstr(p->suffix, ".sp") != NULL;
}

static unsigned elements_of(const product *p, unsigned operand)
{
    unsigned all = operand == A ? p->m * p->k >> is_sparse(p) : operand == B ? p->k * 8 : p->m * 8;
    return all / (is_quad(p) ? 8 : 32);
}

static unsigned per_register(const product *p, unsigned operand)
{
    return (unsigned)hd_max(32 / bits_of(type_of(p, operand)), 1);
}

typedef struct {
    unsigned row, column;
} position;

static position quad_position(const product *p, unsigned operand, unsigned lane, unsigned i)
{
    unsigned high = lane < 16 ? 0 : 4;
    if (operand == A)
        return p->layouts[0] == 'r' ? (position){lane % 4 + high, i}
                                    : (position){i + high, lane % 4};
    if (operand == B)
        return p->layouts[4] == 'r' ? (position){lane % 4, i + high}
                                    : (position){i, lane % 4 + high};
    if (bits_of(type_of(p, operand)) == 16)
        return (position){lane % 4 + high, i};
    return (position){(lane & 1) + (i & 2) + high, (i & 4) + (lane & 2) + (i & 1)};
}

/* Where element i of a lane's fragment is in its matrix. */
static position position_of(const product *p, unsigned operand, unsigned lane, unsigned i)
{
    if (is_quad(p))
        return quad_position(p, operand, lane, i);
    unsigned group = lane >> 2, thread = lane % 4, n = per_register(p, operand);
    if (operand == A)
        return (position){group + i / n % 2 * 8, thread * n + i % n + i / n / 2 * 4 * n};
    if (operand == B)
        return (position){thread * n + i % n + i / n * 4 * n, group};
    return (position){group + (i < 2 ? 0 : 8), thread * 2 + (i & 1)};
}

/* An element of A, B or C, as a hash of where it is. m8n8k4 of f16 has four sets of matrices. */
static int value_at(const product *p, unsigned operand, unsigned lane, position at)
{
    uint64_t seed =
        (((is_quad(p) ? lane / 4 % 4 : 0) * OPERANDS + operand) * MOST_K + at.row) * MOST_K +
        at.column;
    const char *type = type_of(p, operand);
    unsigned bits = bits_of(type);
    if (strchr(type, 'f') || *type == 'e')
        return (int)(random_next(&seed) % 9) - 4;
    bits = bits == 32 ? 20 : bits;
    return (int)(random_next(&seed) % hd_bit(bits)) - (*type == 's' ? 1 << (bits - 1) : 0);
}

/* Of every four parts of a row, a sparse A keeps two. */
static unsigned part_bits(const product *p)
{
    return bits_of(p->a_type) >= 16 ? 16 : 8;
}

/* The four bits that say which parts of group `group` the row keeps. */
static unsigned metadata_at(const product *p, unsigned row, unsigned group)
{
    static const unsigned ordered[] = {0x4, 0xe, 0x8, 0x9, 0xc, 0xd};
    uint64_t seed = row * MOST_K + group;
    return ordered[random_next(&seed) % (bits_of(p->a_type) == 32 ? 2 : HD_COUNT(ordered))];
}

/* The column of the whole row in which its kept element `k` belongs. */
static unsigned sparse_column(const product *p, unsigned row, unsigned k)
{
    const unsigned bits = bits_of(p->a_type), part = k * bits / part_bits(p);
    const unsigned index = metadata_at(p, row, part / 2) >> part % 2 * 2 & 3;
    return ((part / 2 * 4 + index) * part_bits(p) + k * bits % part_bits(p)) / bits;
}

/* Lanes that the selector does not name get zeros, which mean nothing. */
static uint32_t metadata_of(const product *p, unsigned lane)
{
    const unsigned groups = p->k * bits_of(p->a_type) / part_bits(p) / 4, lanes = groups / 4;
    const unsigned own = lane % 4 % lanes;
    uint32_t word = 0;
    for (unsigned i = 0; i < 8 && lane % 4 / lanes == p->selector; i++)
        word |= (part_bits(p) == 16 ? metadata_at(p, lane / 4 + i / 4 * 8, own * 4 + i % 4)
                                    : metadata_at(p, lane / 4 + own % 2 * 8, own / 2 * 8 + i))
                << 4 * i;
    return word;
}

static int result_at(const product *p, unsigned lane, position at)
{
    int sum = value_at(p, C, lane, at);
    for (unsigned k = 0; k < p->k >> is_sparse(p); k++) {
        int a = value_at(p, A, lane, (position){at.row, k});
        int b = value_at(p, B, lane,
                         (position){is_sparse(p) ? sparse_column(p, at.row, k) : k, at.column});
        sum += strstr(p->suffix, "xor") ? a ^ b : a * b;
    }
    return sum;
}

static void fill_fragments(const product *p, unsigned lane, fragments registers)
{
    for (unsigned operand = 0; operand < OPERANDS; operand++)
        for (unsigned i = 0, n = per_register(p, operand); i < elements_of(p, operand); i++) {
            position at = position_of(p, operand, lane, i);
            int value = operand == D ? result_at(p, lane, at) : value_at(p, operand, lane, at);
            registers[operand][i / n] |= encode(type_of(p, operand), value) << i % n * (32 / n);
        }
    if (is_sparse(p))
        registers[A][REGISTERS - 1] = metadata_of(p, lane);
}

static char *kernel_of(const product *p)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    unsigned width = (unsigned)hd_max(bits_of(p->a_type), 32);
    fprintf(out,
            ".version 8.4 .target sm_90 .address_size 64 .entry k(.param .u64 data) {\n"
            ".reg .b%u r<32>; .reg .b32 lane; .reg .b64 at; ld.param.u64 at, [data];\n"
            "mov.u32 lane, %%laneid; mad.wide.u32 at, lane, %zu, at;\n",
            width, sizeof(fragments));
    for (unsigned r = 0; r < D * REGISTERS; r++)
        fprintf(out, "ld.global.b%u r%u, [at+%u];\n", width, r, 8 * r);
    fprintf(out, "mma.sync.aligned.m%un8k%u.%s.%s.%s.%s.%s%s", p->m, p->k, p->layouts, p->d_type,
            p->a_type, p->b_type, p->c_type, p->suffix);
    for (unsigned i = 0; i < OPERANDS; i++) {
        unsigned operand = (D + i) % OPERANDS;
        for (unsigned r = 0; r < elements_of(p, operand) / per_register(p, operand); r++)
            fprintf(out, "%sr%u", r ? ", " : i ? "}, {" : " {", operand * REGISTERS + r);
    }
    if (is_sparse(p))
        fprintf(out, "}, r%d, %u;\n", REGISTERS - 1, p->selector);
    else
        fputs("};\n", out);
    for (unsigned r = D * REGISTERS; r < D * REGISTERS + elements_of(p, D) / per_register(p, D);
         r++)
        fprintf(out, "st.global.b%u [at+%u], r%u;\n", width, 8 * r, r);
    fputs("}", out);
    assert_int_equal(fclose(out), 0);
    return text;
}

static void check_product(product p)
{
    fragments expected[HD_LANES] = {0};
    for (unsigned lane = 0; lane < HD_LANES; lane++)
        fill_fragments(&p, lane, expected[lane]);
    char *text = kernel_of(&p);
    for (hd_level level = HD_PORTABLE; level < HD_LEVELS && hd_level_available(level); level++) {
        machine *m = machine_new(level, text);
        uint64_t data = machine_buffer(m, expected, sizeof expected);
        fragments *lanes = machine_at(m, data);
        for (unsigned lane = 0; lane < HD_LANES; lane++)
            memset(lanes[lane][D], 0, sizeof lanes[lane][D]);
        assert_ok(machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){HD_LANES, 1, 1}, &data),
                  m->error);
        if (memcmp(lanes, expected, sizeof expected) != 0)
            fail_msg("wrong result of %.200s", strstr(text, "mma"));
        machine_free(m);
    }
    free(text);
}

static void check_shape(unsigned m, unsigned k, const char *a, const char *b, const char *c,
                        const char *suffix)
{
    check_product((product){m, k, a, b, c, c, "row.col", suffix, 0});
}

static void float_products_have_the_manuals_layout(void **state)
{
    (void)state;
    for (unsigned k = 8; k <= 16; k *= 2) {
        check_shape(16, k, "f16", "f16", "f32", "");
        check_shape(16, k, "f16", "f16", "f16", "");
        check_shape(16, k, "bf16", "bf16", "f32", "");
        check_shape(16, k / 2, "tf32", "tf32", "f32", "");
        check_shape(16, k, "f64", "f64", "f64", ".rn");
        check_shape(k, 4, "f64", "f64", "f64", "");
    }
    check_shape(16, 32, "e4m3", "e5m2", "f32", "");
    check_shape(16, 16, "e4m3", "e4m3", "f32", "");
    check_shape(16, 16, "e5m2", "e4m3", "f16", "");
    check_shape(16, 32, "e4m3", "e5m2", "f16", "");
    check_shape(16, 32, "e5m2", "e4m3", "f32", "");
    const char *const layouts[] = {"row.row", "row.col", "col.row", "col.col"};
    for (size_t i = 0; i < HD_COUNT(layouts); i++) {
        check_product((product){8, 4, "f16", "f16", "f32", "f32", layouts[i], "", 0});
        check_product((product){8, 4, "f16", "f16", "f16", "f32", layouts[i], "", 0});
        check_product((product){8, 4, "f16", "f16", "f16", "f16", layouts[i], "", 0});
    }
}

static void integer_products_have_the_manuals_layout(void **state)
{
    (void)state;
    const unsigned shapes[][2] = {{8, 1}, {16, 1}, {16, 2}}; /* rows, and a multiple of k */
    for (size_t i = 0; i < HD_COUNT(shapes); i++) {
        unsigned m = shapes[i][0], k = shapes[i][1];
        check_shape(m, 16 * k, "u8", "s8", "s32", "");
        check_shape(m, 16 * k, "s8", "u8", "s32", ".satfinite");
        check_shape(m, 32 * k, "u4", "s4", "s32", ".satfinite");
        check_shape(m, 32 * k, "s4", "u4", "s32", "");
        check_shape(m, 128 * k, "b1", "b1", "s32", ".and.popc");
        check_shape(m, 128 * k, "b1", "b1", "s32", ".xor.popc");
    }
}

static void check_sparse(unsigned k, const char *a, const char *b, const char *c,
                         unsigned selectors)
{
    for (unsigned i = 0; i < selectors; i++)
        check_product(
            (product){16, k, a, b, c, c, "row.col", i % 2 ? ".sp" : ".sp::ordered_metadata", i});
}

static void sparse_products_follow_their_metadata(void **state)
{
    (void)state;
    for (unsigned size = 1; size <= 2; size++) {
        check_sparse(16 * size, "f16", "f16", "f32", 4 / size);
        check_sparse(16 * size, "f16", "f16", "f16", 4 / size);
        check_sparse(16 * size, "bf16", "bf16", "f32", 4 / size);
        check_sparse(8 * size, "tf32", "tf32", "f32", 4 / size);
        check_sparse(32 * size, "s8", "u8", "s32", 2 / size);
        check_sparse(64 * size, "u4", "s4", "s32", 2 / size);
    }
    check_sparse(64, "e4m3", "e5m2", "f32", 1);
    assert_fails(TRY(.body = "mma.sp.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%r1, %r2, %r3, "
                             "%r4}, {0, 0}, {0, 0}, {0, 0, 0, 0}, %r0, 2;"),
                 HD_ERROR_UNSUPPORTED, "mma.sp");
}

/* ---- Rounding. All lanes have the same registers, so an element of D is C + 4 (a . b). ---- */

static void assert_sum(uint32_t expected, const char *type, uint32_t a, uint32_t b, uint32_t c)
{
    char body[400];
    if (*type == 's')
        snprintf(body, sizeof body,
                 "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.%s "
                 "{%%r1, %%r2}, {%u}, {%u}, {%u, %u};",
                 type, a, b, c, c);
    else if (*type == 'h')
        snprintf(body, sizeof body,
                 "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 "
                 "{%%r1, %%r2}, {%u, %u}, {%u}, {%u, %u};",
                 a, a, b, c, c);
    else
        snprintf(body, sizeof body,
                 "mov.b32 %%f0, %u; mma.sync.aligned.m16n8k%d.row.col.f32.%s.%s.f32 "
                 "{%%r1, %%r2, %%r3, %%r4}, {%u, %u}, {%u}, {%%f0, %%f0, %%f0, %%f0};",
                 c, *type == 't' ? 4 : 8, type, type, a, a, b);
    assert_threads(RUN(.body = body), 32, expected);
}

static void terms_are_cut_to_25_bits_and_the_sum_to_f32(void **state)
{
    (void)state;
    const uint32_t one = 0x3f800000;
    /* 0x0c00 is 2^-12, and 0x0800 is 2^-13. Four times 2^-25 is the last place of 1. */
    assert_sum(one + 1, "f16", 0x0c00, 0x0800, one);
    /* Eight times 2^-26 is as much, but each is lost. */
    assert_sum(one, "f16", 0x08000800, 0x08000800, one);
    assert_sum(one, "f16", 0x88008800, 0x08000800, one);
    /* Four times 2^-24 is a last place of 2; beside 4 * 1.5, four times 3 * 2^-25 is 3/4 of one. */
    assert_sum(0x40000001, "f16", 0x0c00, 0x0c00, 0x40000000);
    assert_sum(0x40c00000, "f16", 0x3e000e00, 0x3c000c00, 0);
    /* tf32 ignores the low 13 bits. */
    assert_sum(0x40800000, "tf32", one + 0x1fff, one, 0);
}

static void f16_results_round_to_nearest(void **state)
{
    (void)state;
    /* 1 + 4 * 2^-13 is a tie, which 4 * 2^-24 more breaks. */
    assert_sum(0x3c023c00, "half", 0x0800, 0x3c00, 0x3c013c00);
    assert_sum(0x3c023c01, "half", 0x00010800, 0x3c003c00, 0x3c013c00);
    assert_sum(0x7c007c00, "half", 0x7400, 0x3c00, 0);
}

static void extremes_follow_ieee(void **state)
{
    (void)state;
    assert_sum(0xff800000, "f16", 0x7c00, 0xbc00, 0);
    assert_sum(0x7fffffff, "f16", 0x7c00, 0, 0);
    assert_sum(0x7fffffff, "f16", 0x7c00, 0x3c00, 0xff800000);
    assert_sum(0x7f800000, "bf16", 0x7f00, 0x3f80, 0);
    assert_sum(0x00040000, "bf16", 0x0001, 0x3f80, 0); /* subnormal in and out */
    assert_sum(0x80000003, "s32", 1, 1, 0x7fffffff);
    assert_sum(0x7fffffff, "s32.satfinite", 1, 1, 0x7fffffff);
    assert_sum(0x80000000, "s32.satfinite", 1, 0xff, 0x80000001);
}

/* ---- Moving fragments ---- */

/* Each element of `tile` holds its own index. Lane i has the address of row 31 - i in %r2. */
#define TILE                                                                             \
    ".shared .align 16 .b16 tile[256]; mov.u32 %r2, tile; mad.lo.u32 %r3, %r0, 16, %r2;" \
    "mad.lo.u32 %r4, %r0, 0x80008, 0x10000; add.u32 %r5, %r4, 0x20002;"                  \
    "add.u32 %r6, %r5, 0x20002; add.u32 %r7, %r6, 0x20002;"                              \
    "st.shared.v4.b32 [%r3], {%r4, %r5, %r6, %r7}; mad.lo.u32 %r2, %r0, -16, %r2;"       \
    "add.u32 %r2, %r2, 496;\n"
#define ROWS ".sync.aligned.m8n8"

static uint32_t pair(uint32_t low, uint32_t distance)
{
    return low | (low + distance) << 16;
}

static void ldmatrix_gives_each_lane_two_elements_of_a_row(void **state)
{
    (void)state;
    assert_threads(RUN(.body = TILE "ldmatrix" ROWS ".x1.shared.b16 {%r1}, [%r2-16];"), 32,
                   pair((30 - t / 4) * 8 + t % 4 * 2, 1));
    assert_threads(RUN(.body = TILE "ldmatrix" ROWS ".x4.shared.b16 {%r2, _, %r3, %r1}, [%r2];"),
                   32, pair((7 - t / 4) * 8 + t % 4 * 2, 1));
    assert_threads(RUN(.body = TILE "cvt.u64.u32 %rd2, %r2; cvta.shared.u64 %rd2, %rd2;"
                                    "ldmatrix" ROWS ".x2.trans.b16 {%r3, %r1}, [%rd2];"),
                   32, pair((23 - t % 4 * 2) * 8 + t / 4, -8U));
}

static void stmatrix_and_movmatrix_transpose(void **state)
{
    (void)state;
    /* Element (row, column) of %r4 is 8 row + column. */
#define NUMBERED "mad.lo.u32 %r4, %r0, 0x20002, 0x10000;"
    assert_threads(RUN(.body = NUMBERED "movmatrix" ROWS ".trans.b16 %r1, %r4;"), 32,
                   pair(t % 4 * 16 + t / 4, 8));
    assert_threads(RUN(.body =
                           TILE NUMBERED "stmatrix" ROWS ".x2.trans.shared.b16 [%r2], {%r0, %r4};"
                                         "ld.shared.u32 %r1, [%r2];"),
                   32,
                   t < 8    ? (t % 2 ? 0 : t / 2 | (4 + t / 2) << 16)
                   : t < 16 ? pair(t - 8, 8)
                            : pair((31 - t) * 8, 1));
}

#define PRODUCT(layouts) \
    "mma.sync.aligned.m8n8k16." layouts ".s32.s8.s8.s32 {%r1, %r2}, {%r3}, {%r3}, {%r0, %r0};"

static void lanes_that_come_early_wait_for_the_others(void **state)
{
    (void)state;
    /* Lane 5 polls for so long that the others are let go. Every byte of A and B is 1. */
#define LATE_LANE                                                                        \
    "setp.ne.u32 %p0, %r0, 5; mov.u32 %r8, 0; @%p0 bra on;"                              \
    "poll: ld.volatile.u32 %r9, [%rd0]; add.u32 %r8, %r8, 1; setp.lt.u32 %p1, %r8, 100;" \
    "@%p1 bra poll; on: "
    assert_threads(RUN(.body = LATE_LANE "mov.u32 %r3, 0x01010101;" PRODUCT("row.col")), 32,
                   16 + t);
    assert_threads(RUN(.body = TILE LATE_LANE "ldmatrix" ROWS ".x1.shared.b16 {%r1}, [%r2];"), 32,
                   pair((31 - t / 4) * 8 + t % 4 * 2, 1));
}

static void misuse_is_reported(void **state)
{
    (void)state;
    assert_fails(TRY(.body = PRODUCT("row.col"), .threads = 31), HD_ERROR_ILLEGAL_INSTRUCTION,
                 "mma needs all 32 lanes of a warp, but only lanes 0x7fffffff");
    assert_fails(TRY(.body = "setp.lt.u32 %p0, %r0, 8; @%p0 " PRODUCT("row.col")),
                 HD_ERROR_ILLEGAL_INSTRUCTION, "only lanes 0x000000ff");
    assert_fails(TRY(.body = "setp.lt.u32 %p0, %r0, 8; @%p0 " PRODUCT("row.col") "@!%p0 " PRODUCT(
                         "row.col")),
                 HD_ERROR_DEADLOCK, "must reach this instruction");
    assert_fails(TRY(.body = PRODUCT("col.row")), HD_ERROR_UNSUPPORTED, "m8n8k16.col.row");
    assert_fails(TRY(.body = TILE "ldmatrix" ROWS ".x1.shared.b16 {%r1}, [%r2+16];"),
                 HD_ERROR_ILLEGAL_ADDRESS, "thread (0, 0, 0): illegal address");
    assert_fails(TRY(.body = TILE "stmatrix" ROWS ".x1.b16 [%rd0], {%r1};"),
                 HD_ERROR_ILLEGAL_ADDRESS, "16 bytes of stmatrix");
    assert_fails(TRY(.body = TILE "ldmatrix" ROWS ".x1.shared.b16 {%r1}, [%r2-8];"),
                 HD_ERROR_MISALIGNED, "a multiple of 16");
    assert_fails(TRY(.body = TILE "ldmatrix" ROWS ".x2.shared.b16 {%r1}, [%r2];"), HD_ERROR_INPUT,
                 "a vector of 2 elements");
}

static uint64_t random_element(const char *type, int spread, uint64_t *seed)
{
    const unsigned fraction = !strcmp(type, "f16") ? 10 : !strcmp(type, "bf16") ? 7 : 23;
    const uint64_t bits = random_next(seed), bias = fraction == 10 ? 15 : 127;
    const uint64_t reach = hd_min((uint64_t)spread, bias);
    if (bits % 8 == 0)
        return 0;
    return (bits >> 3 & 1) << (bits_of(type) - 1) |
           (bias - reach + (bits >> 40) % (2 * reach + 1)) << fraction |
           (bits >> 8 & hd_low_bits(fraction));
}

/* Ordinary values have faster code, which one infinity in C turns off for the whole product. */
static void check_both_ways(product p, int spread, uint64_t seed)
{
    fragments lanes[2][HD_LANES] = {0};
    for (unsigned lane = 0; lane < HD_LANES; lane++)
        for (unsigned operand = A; operand < D; operand++)
            for (unsigned i = 0, n = per_register(&p, operand); i < elements_of(&p, operand); i++)
                lanes[0][lane][operand][i / n] |=
                    random_element(type_of(&p, operand), operand == C ? 2 * spread : spread, &seed)
                    << i % n * (32 / n);
    memcpy(lanes[1], lanes[0], sizeof lanes[0]);
    lanes[1][0][C][0] = bits_of(p.c_type) == 16 ? 0x7c00 : 0x7f800000;
    char *text = kernel_of(&p);
    const hd_level level = (hd_level)(seed % HD_LEVELS);
    machine *m = machine_new(hd_level_available(level) ? level : HD_PORTABLE, text);
    fragments *results[2];
    for (size_t i = 0; i < 2; i++) {
        const uint64_t data = machine_buffer(m, lanes[i], sizeof lanes[i]);
        assert_ok(machine_run(m, "k", (hd_dim){1, 1, 1}, (hd_dim){HD_LANES, 1, 1}, &data),
                  m->error);
        results[i] = machine_at(m, data);
    }
    assert_memory_equal(results[0] + 1, results[1] + 1, (HD_LANES - 1) * sizeof(fragments));
    machine_free(m);
    free(text);
}

static void an_infinity_changes_no_other_sum(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 40; seed++) {
        const int spread = (int)seed;
        const unsigned k = 8U << seed % 2;
        check_both_ways((product){16, k, "f16", "f16", "f32", "f32", "row.col", "", 0}, spread,
                        seed);
        check_both_ways((product){16, k, "f16", "f16", "f16", "f16", "row.col", "", 0}, spread,
                        seed);
        check_both_ways((product){16, k, "bf16", "bf16", "f32", "f32", "row.col", "", 0}, spread,
                        seed);
        check_both_ways((product){16, 8, "tf32", "tf32", "f32", "f32", "row.col", "", 0}, spread,
                        seed);
    }
}

static void sums_of_f64_take_each_rounding(void **state)
{
    (void)state;
    /* Each of the four terms adds a quarter of C's last place, to a C of 1 and a C of -1. */
#define ROUNDED(mode)                                                      \
    RUN(.body = "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64" mode     \
                " {%fd0, %fd1}, {1.0}, {0d3c90000000000000}, {1.0, -1.0};" \
                "mov.b64 {%r2, _}, %fd0; mov.b64 {%r3, _}, %fd1; mad.lo.u32 %r1, %r2, 100, %r3;")
    assert_threads(ROUNDED(".rn"), 32, 0);
    assert_threads(ROUNDED(".rm"), 32, 0);
    assert_threads(ROUNDED(".rz"), 32, -4);
    assert_threads(ROUNDED(".rp"), 32, 400 - 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(float_products_have_the_manuals_layout),
        cmocka_unit_test(integer_products_have_the_manuals_layout),
        cmocka_unit_test(terms_are_cut_to_25_bits_and_the_sum_to_f32),
        cmocka_unit_test(f16_results_round_to_nearest),
        cmocka_unit_test(extremes_follow_ieee),
        cmocka_unit_test(ldmatrix_gives_each_lane_two_elements_of_a_row),
        cmocka_unit_test(stmatrix_and_movmatrix_transpose),
        cmocka_unit_test(lanes_that_come_early_wait_for_the_others),
        cmocka_unit_test(sparse_products_follow_their_metadata),
        cmocka_unit_test(sums_of_f64_take_each_rounding),
        cmocka_unit_test(an_infinity_changes_no_other_sum),
        cmocka_unit_test(misuse_is_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
