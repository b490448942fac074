// Narrow floats, video instructions, tensor cores and textures.
// Each row is one form, or one family of forms. A '/' in a name sets off a variant of operands.
#include "conformance.h"
#include "matrix_forms.h"
#include "textures.h"

namespace kind
{
constexpr Kind f16{Kind::any, 16, 5, 1}, f16x2{Kind::any, 16, 5, 2};
[[maybe_unused]] constexpr Kind bf16{Kind::any, 16, 8, 1}, bf16x2{Kind::any, 16, 8, 2};
[[maybe_unused]] constexpr Kind e4m3x4{Kind::any, 8, 4, 4}, e5m2x4{Kind::any, 8, 5, 4};
[[maybe_unused]] constexpr Kind b8x2{Kind::any, 8, 0, 2}, b8x4{Kind::any, 8, 0, 4},
    b16x2{Kind::any, 16, 0, 2};
} // namespace kind

#define REGISTER_f16 REGISTER_b16
#define REGISTER_bf16 REGISTER_b16
#define REGISTER_b8x2 REGISTER_b16
#define REGISTER_f16x2 REGISTER_b32
#define REGISTER_bf16x2 REGISTER_b32
#define REGISTER_b8x4 REGISTER_b32
#define REGISTER_b16x2 REGISTER_b32

// Arithmetic on 16-bit floats

#define HALF(ROW, op)    \
    ROW(op ".f16", f16); \
    ROW(op ".f16x2", f16x2)
#define BRAIN(ROW, op)     \
    ROW(op ".bf16", bf16); \
    ROW(op ".bf16x2", bf16x2)
#define HALF_ARITHMETIC(ROW, op) \
    HALF(ROW, op);               \
    HALF(ROW, op ".ftz");        \
    ROW(op ".sat.f16", f16);     \
    ROW(op ".ftz.sat.f16x2", f16x2)
#define EXTREMES(TYPES, modifiers)  \
    TYPES(BINARY, "min" modifiers); \
    TYPES(BINARY, "max" modifiers)

HALF_ARITHMETIC(BINARY, "add");
HALF_ARITHMETIC(BINARY, "sub");
HALF_ARITHMETIC(BINARY, "mul");
HALF_ARITHMETIC(TERNARY, "fma.rn");
HALF(UNARY, "neg");
HALF(UNARY, "neg.ftz");
HALF(UNARY, "abs");
HALF(UNARY, "abs.ftz");
OP1("ex2.approx.f16", f16, f16, {4});
OP1("ex2.approx.f16x2", f16x2, f16x2, {4});
OP1("tanh.approx.f16", f16, f16, {2, 0x1p-10});
OP1("tanh.approx.f16x2", f16x2, f16x2, {2, 0x1p-10});
FLOAT_COMPARISONS(SETP, "setp", ".f16", f16);
SETP("setp.eq.ftz.f16", f16);
SETP_PAIR("setp.lt.f16x2", f16x2);
SETP_PAIR("setp.neu.f16x2", f16x2);
BINARY("set.lt.f16.f16", f16);
BINARY("set.geu.f16x2.f16x2", f16x2);
BINARY("set.le.u32.f16x2", f16x2);
OP2("set.gt.s32.f16", b32, f16, f16);
OP2("set.ne.f16.f32", f16, f32, f32);
IN_BOTH_SPACES(ATOM, ".add.noftz.f16", ".b16", f16);
IN_BOTH_SPACES(ATOM, ".add.noftz.f16x2", ".b32", f16x2);
#if TARGET >= 80
HALF(TERNARY, "fma.rn.relu");
BRAIN(TERNARY, "fma.rn");
BRAIN(TERNARY, "fma.rn.relu");
BRAIN(UNARY, "neg");
BRAIN(UNARY, "abs");
EXTREMES(HALF, "");
EXTREMES(HALF, ".ftz");
EXTREMES(HALF, ".NaN");
EXTREMES(BRAIN, "");
EXTREMES(BRAIN, ".NaN");
#endif
#if TARGET >= 86
EXTREMES(HALF, ".xorsign.abs");
EXTREMES(BRAIN, ".NaN.xorsign.abs");
#endif
#if TARGET >= 90
BRAIN(BINARY, "add");
BRAIN(BINARY, "sub");
BRAIN(BINARY, "mul");
OP1("ex2.approx.ftz.bf16", bf16, bf16, {4});
OP1("tanh.approx.bf16x2", bf16x2, bf16x2, {2, 0x1p-7});
COMPARISONS(SETP, "setp", ".bf16", bf16);
SETP_PAIR("setp.gtu.bf16x2", bf16x2);
BINARY("set.lt.bf16x2.bf16x2", bf16x2);
IN_BOTH_SPACES(ATOM, ".add.noftz.bf16", ".b16", bf16);
IN_BOTH_SPACES(ATOM, ".add.noftz.bf16x2", ".b32", bf16x2);
#endif

// Conversions

#define WITH_INTEGER(integer, I, type, K)      \
    ROUNDINGS(OP1, "cvt", type integer, K, I); \
    TO_INTEGRAL(integer type, I, K)
#define NEAREST_AND_ZERO(ROW, after, ...) \
    ROW("cvt.rn" after, __VA_ARGS__);     \
    ROW("cvt.rz" after, __VA_ARGS__)
#define CLAMPING(modifiers)                                         \
    NEAREST_AND_ZERO(OP1, modifiers ".f16.f32", f16, f32);          \
    NEAREST_AND_ZERO(OP1, modifiers ".bf16.f32", bf16, f32);        \
    NEAREST_AND_ZERO(OP2, modifiers ".f16x2.f32", f16x2, f32, f32); \
    NEAREST_AND_ZERO(OP2, modifiers ".bf16x2.f32", bf16x2, f32, f32)
#define EIGHT_BIT(type)                                       \
    OP2("cvt.rn.satfinite" type ".f32", b8x2, f32, f32);      \
    OP2("cvt.rn.satfinite.relu" type ".f32", b8x2, f32, f32); \
    OP1("cvt.rn.satfinite" type ".f16x2", b8x2, f16x2);       \
    OP1("cvt.rn.f16x2" type, f16x2, b8x2);                    \
    OP1("cvt.rn.relu.f16x2" type, f16x2, b8x2)

ROUNDINGS(OP1, "cvt", ".f16.f32", f16, f32);
ROUNDINGS(OP1, "cvt", ".f16.f64", f16, f64);
OP1("cvt.rp.ftz.f16.f32", f16, f32);
OP1("cvt.rn.sat.f16.f32", f16, f32);
OP1("cvt.f32.f16", f32, f16);
OP1("cvt.ftz.f32.f16", f32, f16);
OP1("cvt.sat.f32.f16", f32, f16);
OP1("cvt.f64.f16", f64, f16);
TO_INTEGRAL(".f16.f16", f16, f16);
SIGNS(WITH_INTEGER, "", "16", b16, ".f16", f16);
SIGNS(WITH_INTEGER, "", "32", b32, ".f16", f16);
SIGNS(WITH_INTEGER, "", "64", b64, ".f16", f16);
SIGNS(OP1, "cvt.rzi", "8.f16", b16, f16);
SIGNS(OP1, "cvt.rn.f16", "8", f16, b16);
#if TARGET >= 80
NEAREST_AND_ZERO(OP1, ".bf16.f32", bf16, f32);
NEAREST_AND_ZERO(OP2, ".f16x2.f32", f16x2, f32, f32);
NEAREST_AND_ZERO(OP2, ".bf16x2.f32", bf16x2, f32, f32);
CLAMPING(".relu");
CLAMPING(".satfinite");
OP1("cvt.f32.bf16", f32, bf16);
UNARY("cvt.rna.tf32.f32", f32);
UNARY("cvt.rna.satfinite.tf32.f32", f32);
#endif
#if TARGET >= 89
EIGHT_BIT(".e4m3x2");
EIGHT_BIT(".e5m2x2");
#endif
#if TARGET >= 90
NEAREST_AND_ZERO(UNARY, ".tf32.f32", f32);
UNARY("cvt.rn.relu.tf32.f32", f32);
OP1("cvt.rm.bf16.f32", bf16, f32);
OP1("cvt.rp.bf16.f32", bf16, f32);
ROUNDINGS(OP1, "cvt", ".bf16.f64", bf16, f64);
OP1("cvt.f64.bf16", f64, bf16);
OP1("cvt.rn.bf16.f16", bf16, f16);
OP1("cvt.rn.f16.bf16", f16, bf16);
TO_INTEGRAL(".bf16.bf16", bf16, bf16);
WITH_INTEGER(".s32", b32, ".bf16", bf16);
WITH_INTEGER(".u64", b64, ".bf16", bf16);

// Packed and clamped integers

SIGNS(BINARY, "add", "16x2", b16x2);
SIGNS(BINARY, "min", "16x2", b16x2);
SIGNS(BINARY, "max", "16x2", b16x2);
BINARY("min.relu.s32", b32);
BINARY("max.relu.s16x2", b16x2);
FORM("elect.sync", ".reg .pred p; elect.sync %0|p, -1; @p add.u32 %0, %0, 256;", b32, none, none,
     none, none);
#endif

// Video instructions

#define VIDEO(op, variant, operands, B) \
    FORM(op variant, op " " operands ";", b32, b32, B, b32, none)
#define SCALAR_VIDEO(op)                                                 \
    BINARY(op ".u32.u32.u32.sat", b32);                                  \
    BINARY(op ".s32.s32.u32.sat", b32);                                  \
    VIDEO(op ".s32.s32.s32.add", "/parts", "%0, %1.b1, %2.h1, %3", b32); \
    VIDEO(op ".s32.u32.s32.sat", "/merge", "%0.h1, %1.h0, %2.b3, %3", b32)
#define PACKED_VIDEO(op, K)            \
    TERNARY(op ".u32.u32.u32", K);     \
    TERNARY(op ".s32.s32.s32.sat", K); \
    TERNARY(op ".u32.s32.u32.add", K)
#define SIMD_VIDEO(op)           \
    PACKED_VIDEO(op "2", b16x2); \
    PACKED_VIDEO(op "4", b8x4)

SCALAR_VIDEO("vadd");
SCALAR_VIDEO("vsub");
SCALAR_VIDEO("vabsdiff");
SCALAR_VIDEO("vmin");
SCALAR_VIDEO("vmax");
TERNARY("vadd.s32.s32.s32.sat.min", b32);
TERNARY("vsub.u32.u32.u32.sat.max", b32);
OP2("vshl.u32.u32.u32.clamp", b32, b32, amount);
OP2("vshl.s32.s32.u32.sat.wrap", b32, b32, amount);
OP2("vshr.s32.s32.u32.clamp", b32, b32, amount);
VIDEO("vshr.u32.u32.u32.wrap.add", "/parts", "%0, %1.h1, %2.b0, %3", amount);
TERNARY("vmad.u32.u32.u32", b32);
TERNARY("vmad.s32.s32.s32.sat", b32);
VIDEO("vmad.u32.u32.u32.po.shr7", "/parts", "%0, %1.h0, %2.b1, %3", b32);
VIDEO("vmad.s32.s32.u32.sat.shr15", "/negated", "%0, -%1.h1, %2.h0, %3", b32);
BINARY("vset.s32.u32.lt", b32);
VIDEO("vset.u32.u32.ge.add", "/parts", "%0, %1.b2, %2.b0, %3", b32);
SIMD_VIDEO("vadd");
SIMD_VIDEO("vsub");
SIMD_VIDEO("vavrg");
SIMD_VIDEO("vabsdiff");
SIMD_VIDEO("vmin");
SIMD_VIDEO("vmax");
VIDEO("vadd2.s32.s32.u32.sat", "/selected", "%0.h0, %1.h21, %2.h03, %3", b32);
VIDEO("vsub4.u32.u32.u32.sat", "/selected", "%0.b31, %1.b0527, %2.b6143, %3", b32);
TERNARY("vset2.s32.s32.lt", b16x2);
TERNARY("vset2.u32.u32.ne.add", b16x2);
TERNARY("vset4.u32.u32.ge", b8x4);
TERNARY("vset4.s32.u32.eq.add", b8x4);

// Matrix products. The manual leaves the order and rounding of a sum open, so each float form has
// three variants: /exact needs no rounding, /rounding shows the adder, /edges has NaNs and the
// like.

#define MMA(shape, variant, R, a, b, c, AB, C)                                                 \
    MATRIX_FORM("mma.sync.aligned" shape variant,                                              \
                "mma.sync.aligned" shape " " D_##c ", " A_##a ", " B_##b ", " C_##c ";", R, c, \
                false, {AB, a}, {AB, b}, {C, c})
#define MMA_EXACT(shape, R, a, b, c, AB, C) \
    MMA(shape, "/exact", R, a, b, c, kind::AB.drawn(Kind::whole), kind::C.drawn(Kind::whole))
#define MMA_FLOAT(shape, R, a, b, c, AB, C)                                \
    MMA_EXACT(shape, R, a, b, c, AB, C);                                   \
    MMA(shape, "/rounding", R, a, b, c, kind::AB.drawn(Kind::moderate, 5), \
        kind::C.drawn(Kind::moderate, 10));                                \
    MMA(shape, "/edges", R, a, b, c, kind::AB.drawn(Kind::rare_edge, 12),  \
        kind::C.drawn(Kind::rare_edge, 4))
#define MMA_INTEGER(shape, a, b, c) MMA(shape, "", b32, a, b, c, kind::b8x4, kind::b32)
#define MMA_INTEGERS(shape, bits, a, b, c)                              \
    MMA_INTEGER(shape ".row.col.s32.s" bits ".s" bits ".s32", a, b, c); \
    MMA_INTEGER(shape ".row.col.satfinite.s32.u" bits ".s" bits ".s32", a, b, c)

MMA_FLOAT(".m8n8k4.row.col.f32.f16.f16.f32", b32, 2, 2, 8, f16x2, f32);
MMA_EXACT(".m8n8k4.col.row.f32.f16.f16.f32", b32, 2, 2, 8, f16x2, f32);
MMA_EXACT(".m8n8k4.row.row.f16.f16.f16.f16", b32, 2, 2, 4, f16x2, f16x2);
MMA_EXACT(".m8n8k4.col.col.f16.f16.f16.f16", b32, 2, 2, 4, f16x2, f16x2);
MMA_FLOAT(".m16n8k8.row.col.f32.f16.f16.f32", b32, 2, 1, 4, f16x2, f32);
MMA_FLOAT(".m16n8k8.row.col.f16.f16.f16.f16", b32, 2, 1, 2, f16x2, f16x2);
MMA_INTEGERS(".m8n8k16", "8", 1, 1, 2);
MMA_INTEGERS(".m8n8k32", "4", 1, 1, 2);
MMA_INTEGER(".m8n8k128.row.col.s32.b1.b1.s32.xor.popc", 1, 1, 2);
#if TARGET >= 80
MMA_FLOAT(".m16n8k16.row.col.f32.f16.f16.f32", b32, 4, 2, 4, f16x2, f32);
MMA_FLOAT(".m16n8k16.row.col.f16.f16.f16.f16", b32, 4, 2, 2, f16x2, f16x2);
MMA_FLOAT(".m16n8k8.row.col.f32.bf16.bf16.f32", b32, 2, 1, 4, bf16x2, f32);
MMA_FLOAT(".m16n8k16.row.col.f32.bf16.bf16.f32", b32, 4, 2, 4, bf16x2, f32);
MMA_FLOAT(".m16n8k4.row.col.f32.tf32.tf32.f32", b32, 2, 1, 4, f32, f32);
MMA_FLOAT(".m16n8k8.row.col.f32.tf32.tf32.f32", b32, 4, 2, 4, f32, f32);
MMA_FLOAT(".m8n8k4.row.col.f64.f64.f64.f64", b64, 1, 1, 2, f64, f64);
MMA_INTEGERS(".m16n8k16", "8", 2, 1, 4);
MMA_INTEGERS(".m16n8k32", "8", 4, 2, 4);
MMA_INTEGERS(".m16n8k32", "4", 2, 1, 4);
MMA_INTEGERS(".m16n8k64", "4", 4, 2, 4);
MMA_INTEGER(".m16n8k128.row.col.s32.b1.b1.s32.and.popc", 2, 1, 4);
MMA_INTEGER(".m16n8k256.row.col.s32.b1.b1.s32.xor.popc", 4, 2, 4);
#endif
#if TARGET >= 89
MMA_FLOAT(".m16n8k32.row.col.f32.e4m3.e4m3.f32", b32, 4, 2, 4, e4m3x4, f32);
MMA_FLOAT(".m16n8k32.row.col.f32.e5m2.e5m2.f32", b32, 4, 2, 4, e5m2x4, f32);
#endif
#if TARGET >= 90
MMA_EXACT(".m16n8k4.row.col.f64.f64.f64.f64", b64, 2, 1, 4, f64, f64);
MMA_EXACT(".m16n8k8.row.col.f64.f64.f64.f64", b64, 4, 2, 4, f64, f64);
MMA_FLOAT(".m16n8k16.row.col.f64.f64.f64.f64", b64, 8, 4, 4, f64, f64);
#endif

// Fragment layouts. Each element in memory holds its own index, so results read as a map.

#define INDICES(K)                                        \
    {                                                     \
        kind::K.drawn(Kind::position), fragment_registers \
    }
#define WMMA_LOAD(matrix, rest, registers, K)                                                   \
    MATRIX_FORM("wmma.load" matrix ".sync.aligned" rest,                                        \
                "wmma.load" matrix ".sync.aligned" rest " " D_##registers ", [" TILE "];", b32, \
                registers, true, INDICES(K))
#define WMMA_LOADS(shape, type, a, b, K)                \
    WMMA_LOAD(".a", ".row" shape ".shared" type, a, K); \
    WMMA_LOAD(".b", ".col" shape ".shared" type, b, K)
// After a store, each thread reads back its own 32 bytes of the first matrix.
#define READ_BACK                                                                                 \
    " bar.warp.sync -1; .reg .b32 own; mov.u32 own, %%laneid; mad.lo.u32 own, own, 32, " TILE ";" \
    " ld.shared.v4.b32 {%0, %1, %2, %3}, [own]; ld.shared.v4.b32 {%4, %5, %6, %7}, [own + 16];"
#define STORE(op, address, registers, K) \
    MATRIX_FORM(op, address op " [row], " A_##registers ";" READ_BACK, b32, 8, true, INDICES(K))
#define WHOLE_TILE ".reg .b32 row; mov.b32 row, " TILE "; "
// Lane i names row 5 * i modulo 32, of 16 bytes.
#define SCATTERED_ROWS                                                                      \
    ".reg .b32 row; mov.u32 row, %%laneid; mul.lo.u32 row, row, 80; and.b32 row, row, 511;" \
    " add.u32 row, row, " TILE "; "
#define LDMATRIX(count, modifier)                                             \
    MATRIX_FORM("ldmatrix.sync.aligned.m8n8.x" #count modifier ".shared.b16", \
                SCATTERED_ROWS "ldmatrix.sync.aligned.m8n8.x" #count modifier \
                               ".shared.b16 " D_##count ", [row];",           \
                b32, count, true, INDICES(b16x2))
#define EIGHT_OF(r) "{" r "0, " r "1, " r "2, " r "3, " r "4, " r "5, " r "6, " r "7}"
#define WMMA_PRODUCT(shape, a, b)                                                                \
    MATRIX_FORM(                                                                                 \
        "wmma.mma.sync.aligned" a b shape ".f32.f32",                                            \
        ".reg .b32 a<8>, b<8>, c<8>;"                                                            \
        "wmma.load.a.sync.aligned" a shape ".shared.f16 " EIGHT_OF(                              \
            "a") ", [" TILE "];"                                                                 \
                 "wmma.load.b.sync.aligned" b shape ".shared.f16 " EIGHT_OF(                     \
                     "b") ", [" TILE " + 1024];"                                                 \
                          "wmma.load.c.sync.aligned.row" shape ".shared.f32 " EIGHT_OF(          \
                              "c") ", [" TILE " + 2048];"                                        \
                                   "wmma.mma.sync.aligned" a b shape ".f32.f32 " D_8             \
                                   ", " EIGHT_OF("a") ", " EIGHT_OF("b") ", " EIGHT_OF("c") ";", \
        b32, 8, true, {kind::f16x2.drawn(Kind::whole), 8}, {kind::f16x2.drawn(Kind::whole), 8},  \
        {kind::f32.drawn(Kind::whole), 8})
#define WMMA_SHAPE(shape, a8, b8)                          \
    WMMA_LOADS(shape, ".f16", 8, 8, b16x2);                \
    WMMA_LOADS(shape, ".u8", a8, b8, b8x4);                \
    WMMA_LOAD(".c", ".row" shape ".shared.f32", 8, b32);   \
    WMMA_LOAD(".c", ".row" shape ".shared.f16", 4, b16x2); \
    WMMA_PRODUCT(shape, ".row", ".col")

WMMA_SHAPE(".m16n16k16", 2, 2);
WMMA_SHAPE(".m32n8k16", 4, 1);
WMMA_SHAPE(".m8n32k16", 1, 4);
WMMA_LOAD(".a", ".col.m16n16k16.shared.f16", 8, b16x2);
WMMA_LOAD(".b", ".row.m16n16k16.shared.f16", 8, b16x2);
WMMA_LOAD(".c", ".col.m16n16k16.shared.s32", 8, b32);
WMMA_LOAD(".c", ".row.m8n8k32.shared.s32", 2, b32);
WMMA_LOADS(".m8n8k32", ".u4", 1, 1, b32);
WMMA_PRODUCT(".m16n16k16", ".col", ".row");
STORE("wmma.store.d.sync.aligned.row.m16n16k16.shared.f32", WHOLE_TILE, 8, b32);
STORE("wmma.store.d.sync.aligned.col.m16n16k16.shared.f16", WHOLE_TILE, 4, b16x2);
LDMATRIX(1, "");
LDMATRIX(2, "");
LDMATRIX(4, "");
LDMATRIX(1, ".trans");
LDMATRIX(2, ".trans");
LDMATRIX(4, ".trans");
UNARY("movmatrix.sync.aligned.m8n8.trans.b16", b32);
#if TARGET >= 80
WMMA_LOADS(".m16n16k16", ".bf16", 4, 4, b16x2);
WMMA_LOADS(".m32n8k16", ".bf16", 8, 2, b16x2);
WMMA_LOADS(".m8n32k16", ".bf16", 2, 8, b16x2);
WMMA_LOADS(".m16n16k8", ".tf32", 4, 4, b32);
WMMA_LOAD(".c", ".row.m16n16k8.shared.f32", 8, b32);
#endif
#if TARGET >= 90
STORE("stmatrix.sync.aligned.m8n8.x1.shared.b16", SCATTERED_ROWS, 1, b16x2);
STORE("stmatrix.sync.aligned.m8n8.x2.trans.shared.b16", SCATTERED_ROWS, 2, b16x2);
STORE("stmatrix.sync.aligned.m8n8.x4.shared.b16", SCATTERED_ROWS, 4, b16x2);
#endif

// Textures

#define COORDINATES_1 "{%1}"
#define COORDINATES_2 "{%1, %2}"
#define TEX(dimensions, Texel, filter, mode, K, normalized)                             \
    FORM("tex." #dimensions "d.v4.f32.f32/" #Texel "," #filter "," #mode "," #K,        \
         ".reg .f32 y, z, w; tex." #dimensions                                          \
         "d.v4.f32.f32 {%0, y, z, w}, [%4, " COORDINATES_##dimensions "];",             \
         f32, K, K, none, texture, {}, 1,                                               \
         make_texture<Texel, dimensions, cudaFilterMode##filter, cudaAddressMode##mode, \
                      normalized>)
#define ADDRESS_MODES(dimensions, filter)                   \
    TEX(dimensions, float, filter, Clamp, texels, false);   \
    TEX(dimensions, float, filter, Border, texels, false);  \
    TEX(dimensions, float, filter, Wrap, fraction, true);   \
    TEX(dimensions, float, filter, Mirror, fraction, true); \
    TEX(dimensions, uint8_t, filter, Wrap, fraction, true)

ADDRESS_MODES(1, Point);
ADDRESS_MODES(1, Linear);
ADDRESS_MODES(2, Point);
ADDRESS_MODES(2, Linear);
TEX(1, float, Linear, Clamp, f32, false);
TEX(1, float, Point, Wrap, texels, false);

int main(int argc, char **argv)
{
    return conformance_main("instructions_extended", argc, argv);
}
