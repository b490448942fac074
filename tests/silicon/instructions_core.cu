// Integer, f32 and f64 instructions, conversions among them, atomics and warp collectives.
// Each row is one form, or one family of forms. A '/' in a name sets off a variant of operands.
#include "conformance.h"

// Integer arithmetic

#define INTEGER_ARITHMETIC(type, K) \
    BINARY("add" type, K);          \
    BINARY("sub" type, K);          \
    BINARY("mul.lo" type, K);       \
    BINARY("mul.hi" type, K);       \
    TERNARY("mad.lo" type, K);      \
    TERNARY("mad.hi" type, K);      \
    TERNARY("sad" type, K);         \
    BINARY("div" type, K);          \
    BINARY("rem" type, K);          \
    BINARY("min" type, K);          \
    BINARY("max" type, K);          \
    OP2("shr" type, K, K, amount);  \
    COMPARISONS(SETP, "setp", type, K)

SIGNS(INTEGER_ARITHMETIC, "", "16", b16);
SIGNS(INTEGER_ARITHMETIC, "", "32", b32);
SIGNS(INTEGER_ARITHMETIC, "", "64", b64);
BINARY("add.sat.s32", b32);
BINARY("sub.sat.s32", b32);
TERNARY("mad.hi.sat.s32", b32);
SIGNS(OP2, "mul.wide", "16", b32, b16, b16);
SIGNS(OP2, "mul.wide", "32", b64, b32, b32);
SIGNS(OP3, "mad.wide", "16", b32, b16, b16, b32);
SIGNS(OP3, "mad.wide", "32", b64, b32, b32, b64);
SIGNS(BINARY, "mul24.lo", "32", b32);
SIGNS(BINARY, "mul24.hi", "32", b32);
SIGNS(TERNARY, "mad24.lo", "32", b32);
SIGNS(TERNARY, "mad24.hi", "32", b32);
TERNARY("mad24.hi.sat.s32", b32);
UNARY("abs.s16", b16);
UNARY("abs.s32", b32);
UNARY("abs.s64", b64);
UNARY("neg.s16", b16);
UNARY("neg.s32", b32);
UNARY("neg.s64", b64);
SIGNS(TERNARY, "dp4a.u32", "32", b32);
SIGNS(TERNARY, "dp4a.s32", "32", b32);
SIGNS(TERNARY, "dp2a.lo.u32", "32", b32);
SIGNS(TERNARY, "dp2a.lo.s32", "32", b32);
SIGNS(TERNARY, "dp2a.hi.u32", "32", b32);
SIGNS(TERNARY, "dp2a.hi.s32", "32", b32);

// Carry chains. `seed` sets the flag from %4, and `read` turns the new flag into a result.

#define SEED_CARRY ".reg .b32 t; cvt.u32.u64 t, %4; add.cc.u32 t, t, 0x80000000; "
#define SEED_BORROW ".reg .b32 t; cvt.u32.u64 t, %4; sub.cc.u32 t, t, 0x80000000; "
#define CHAIN(op, operands, seed, read, K)                   \
    FORM(op, seed op " %0, " operands ";", K, K, K, K, b64); \
    FORM(op "/flag", seed op " %0, " operands "; " read " %0, 0, 0;", K, K, K, K, b64)
#define CARRY_CHAINS(type, K)                                           \
    CHAIN("add.cc" type, "%1, %2", SEED_CARRY, "addc" type, K);         \
    CHAIN("addc" type, "%1, %2", SEED_CARRY, "addc" type, K);           \
    CHAIN("addc.cc" type, "%1, %2", SEED_CARRY, "addc" type, K);        \
    CHAIN("sub.cc" type, "%1, %2", SEED_BORROW, "subc" type, K);        \
    CHAIN("subc" type, "%1, %2", SEED_BORROW, "subc" type, K);          \
    CHAIN("subc.cc" type, "%1, %2", SEED_BORROW, "subc" type, K);       \
    CHAIN("mad.lo.cc" type, "%1, %2, %3", SEED_CARRY, "addc" type, K);  \
    CHAIN("mad.hi.cc" type, "%1, %2, %3", SEED_CARRY, "addc" type, K);  \
    CHAIN("madc.lo.cc" type, "%1, %2, %3", SEED_CARRY, "addc" type, K); \
    CHAIN("madc.hi.cc" type, "%1, %2, %3", SEED_CARRY, "addc" type, K)

SIGNS(CARRY_CHAINS, "", "32", b32);
SIGNS(CARRY_CHAINS, "", "64", b64);
FORM("addc.u32/after_sub", "sub.cc.u32 %0, %1, %2; addc.u32 %0, 0, 0;", b32, b32, b32, none, none);
FORM("subc.u32/after_add", "add.cc.u32 %0, %1, %2; subc.u32 %0, 0, 0;", b32, b32, b32, none, none);

// Bits

#define LOGIC(type, K)                                                                            \
    BINARY("and" type, K);                                                                        \
    BINARY("or" type, K);                                                                         \
    BINARY("xor" type, K);                                                                        \
    UNARY("not" type, K);                                                                         \
    UNARY("cnot" type, K);                                                                        \
    OP2("shl" type, K, K, amount);                                                                \
    OP2("shr" type, K, K, amount);                                                                \
    SETP("setp.eq" type, K);                                                                      \
    FORM("selp" type, ".reg .pred p; setp.ne.u32 p, %3, 0; selp" type " %0, %1, %2, p;", K, K, K, \
         flag, none);                                                                             \
    OP3("slct" type ".s32", K, K, K, b32);                                                        \
    OP3("slct" type ".f32", K, K, K, f32);                                                        \
    OP3("slct.ftz" type ".f32", K, K, K, f32)
#define BIT_FIELDS(bits, K)                        \
    OP1("popc.b" bits, b32, K);                    \
    OP1("clz.b" bits, b32, K);                     \
    UNARY("brev.b" bits, K);                       \
    SIGNS(OP1, "bfind", bits, b32, K);             \
    SIGNS(OP1, "bfind.shiftamt", bits, b32, K);    \
    SIGNS(OP3, "bfe", bits, K, K, amount, amount); \
    FORM("bfi.b" bits, "bfi.b" bits " %0, %1, %2, %3, %4;", K, K, K, amount, amount)
#define LOP3(table) \
    FORM("lop3.b32/" table, "lop3.b32 %0, %1, %2, %3, " table ";", b32, b32, b32, b32, none)

LOGIC(".b16", b16);
LOGIC(".b32", b32);
LOGIC(".b64", b64);
BIT_FIELDS("32", b32);
BIT_FIELDS("64", b64);
OP3("shf.l.wrap.b32", b32, b32, b32, amount);
OP3("shf.r.wrap.b32", b32, b32, b32, amount);
OP3("shf.l.clamp.b32", b32, b32, b32, amount);
OP3("shf.r.clamp.b32", b32, b32, b32, amount);
TERNARY("prmt.b32", b32);
TERNARY("prmt.b32.f4e", b32);
TERNARY("prmt.b32.b4e", b32);
TERNARY("prmt.b32.rc8", b32);
TERNARY("prmt.b32.ecl", b32);
TERNARY("prmt.b32.ecr", b32);
TERNARY("prmt.b32.rc16", b32);
LOP3("0x1a");
LOP3("0x96");
LOP3("0xca");
LOP3("0xe8");
LOP3("0x01");
OP2("bmsk.clamp.b32", b32, amount, amount);
OP2("bmsk.wrap.b32", b32, amount, amount);
SIGNS(OP2, "szext.clamp", "32", b32, b32, amount);
SIGNS(OP2, "szext.wrap", "32", b32, b32, amount);
FORM("fns.b32", "sub.s32 %0, %3, 2; fns.b32 %0, %1, %2, %0;", b32, b32, lane, few32, none);
FORM("mov.b64/pack", "mov.b64 %0, {%1, %2};", b64, b32, b32, none, none);
FORM("mov.b32/pack", "mov.b32 %0, {%1, %2};", b32, b16, b16, none, none);
FORM("mov.b64/unpack", ".reg .b16 x, y, z; mov.b64 {x, y, %0, z}, %1;", b16, b64, none, none, none);

// Floating-point arithmetic

#define FLUSH_AND_SATURATE(ROW, op, type, ...) \
    ROW(op type, __VA_ARGS__);                 \
    ROW(op ".ftz" type, __VA_ARGS__);          \
    ROW(op ".sat" type, __VA_ARGS__);          \
    ROW(op ".ftz.sat" type, __VA_ARGS__)
#define FLOAT_TYPES(op, ROW) \
    ROW(op ".f32", f32);     \
    ROW(op ".ftz.f32", f32); \
    ROW(op ".f64", f64)
#define SATURATING_FLOAT_TYPES(op, ROW)       \
    FLUSH_AND_SATURATE(ROW, op, ".f32", f32); \
    ROW(op ".f64", f64)
#define TESTP(property)                                                                   \
    FORM(property ".f32", PREDICATE(property ".f32 p, %1;"), b32, f32, none, none, none); \
    FORM(property ".f64", PREDICATE(property ".f64 p, %1;"), b32, f64, none, none, none)

SATURATING_FLOAT_TYPES("add", BINARY);
SATURATING_FLOAT_TYPES("mul", BINARY);
ROUNDINGS(SATURATING_FLOAT_TYPES, "add", "", BINARY);
ROUNDINGS(SATURATING_FLOAT_TYPES, "sub", "", BINARY);
ROUNDINGS(SATURATING_FLOAT_TYPES, "mul", "", BINARY);
ROUNDINGS(SATURATING_FLOAT_TYPES, "fma", "", TERNARY);
SATURATING_FLOAT_TYPES("mad.rn", TERNARY);
ROUNDINGS(FLOAT_TYPES, "div", "", BINARY);
ROUNDINGS(FLOAT_TYPES, "rcp", "", UNARY);
ROUNDINGS(FLOAT_TYPES, "sqrt", "", UNARY);
FLOAT_TYPES("abs", UNARY);
FLOAT_TYPES("neg", UNARY);
FLOAT_TYPES("min", BINARY);
FLOAT_TYPES("max", BINARY);
BINARY("copysign.f32", f32);
BINARY("copysign.f64", f64);
TESTP("testp.finite");
TESTP("testp.infinite");
TESTP("testp.number");
TESTP("testp.notanumber");
TESTP("testp.normal");
TESTP("testp.subnormal");
#if TARGET >= 80
BINARY("min.NaN.f32", f32);
BINARY("max.NaN.f32", f32);
BINARY("min.ftz.NaN.f32", f32);
#endif
#if TARGET >= 86
BINARY("min.xorsign.abs.f32", f32);
BINARY("max.xorsign.abs.f32", f32);
BINARY("max.NaN.xorsign.abs.f32", f32);
#endif

// Approximations. The recording is itself off by up to the manual's bound, so each is doubled.

#define APPROXIMATE(op, A, ...)          \
    OP1(op ".f32", f32, A, __VA_ARGS__); \
    OP1(op ".ftz.f32", f32, A, __VA_ARGS__)

APPROXIMATE("rcp.approx", f32, {2});
APPROXIMATE("sqrt.approx", f32, {4});
APPROXIMATE("rsqrt.approx", f32, {4});
APPROXIMATE("ex2.approx", f32, {4});
APPROXIMATE("lg2.approx", f32, {8, 0x1p-21});
APPROXIMATE("sin.approx", angle, {0, 0x1p-18});
APPROXIMATE("cos.approx", angle, {0, 0x1p-18});
OP1("tanh.approx.f32", f32, f32, {1 << 14});
OP2("div.approx.f32", f32, f32, f32, {4});
OP2("div.approx.ftz.f32", f32, f32, f32, {4});
OP2("div.full.f32", f32, f32, f32, {4});
OP2("div.full.ftz.f32", f32, f32, f32, {4});
OP1("rsqrt.approx.f64", f64, f64, {4});
// These two compute the upper word only.
OP1("rcp.approx.ftz.f64", f64, f64, {4ull << 32});
OP1("rsqrt.approx.ftz.f64", f64, f64, {4ull << 32});

// Comparisons

#define WITH_PREDICATE(text) ".reg .pred c; setp.ne.u32 c, %3, 0; " text
#define COMBINED(op, K)                                                                            \
    FORM("setp" op ".f32", WITH_PREDICATE(PREDICATES("setp" op ".f32 p|q, %1, %2, !c;")), b32, K,  \
         K, flag, none);                                                                           \
    FORM("set" op ".u32.f32", WITH_PREDICATE("set" op ".u32.f32 %0, %1, %2, c;"), b32, K, K, flag, \
         none)

FLOAT_COMPARISONS(SETP_PAIR, "setp", ".f32", f32);
FLOAT_COMPARISONS(SETP, "setp", ".ftz.f32", f32);
FLOAT_COMPARISONS(SETP, "setp", ".f64", f64);
SETP("setp.lo.u32", b32);
SETP("setp.ls.u32", b32);
SETP("setp.hi.u64", b64);
SETP("setp.hs.u16", b16);
COMBINED(".lt.and", f32);
COMBINED(".geu.or", f32);
COMBINED(".ne.xor", f32);
COMPARISONS(OP2, "set", ".u32.s32", b32, b32, b32);
COMPARISONS(OP2, "set", ".f32.f32", f32, f32, f32);
OP2("set.lt.s32.u16", b32, b16, b16);
OP2("set.ge.f32.s64", f32, b64, b64);
OP2("set.gtu.u32.f64", b32, f64, f64);
OP2("set.eq.ftz.s32.f32", b32, f32, f32);

// Conversions. Types of 8 bits live in registers of 16, which shows how they are extended.

#define CONVERT_INTEGER(type, K)                \
    SIGNS(OP1, "cvt" type, "8", K, b16);        \
    SIGNS(OP1, "cvt" type, "16", K, b16);       \
    SIGNS(OP1, "cvt" type, "32", K, b32);       \
    SIGNS(OP1, "cvt" type, "64", K, b64);       \
    TO_INTEGRAL(type ".f32", K, f32);           \
    TO_INTEGRAL(type ".f64", K, f64);           \
    OP1("cvt.rpi.ftz" type ".f32", K, f32);     \
    ROUNDINGS(OP1, "cvt", ".f32" type, f32, K); \
    ROUNDINGS(OP1, "cvt", ".f64" type, f64, K)
#define NARROW(from, A, bits, D)              \
    SIGNS(OP1, "cvt.sat.u" bits, from, D, A); \
    SIGNS(OP1, "cvt.sat.s" bits, from, D, A)
#define CHANGE_SIGN(bits, K)              \
    UNARY("cvt.sat.u" bits ".s" bits, K); \
    UNARY("cvt.sat.s" bits ".u" bits, K)
#define F32_FROM(op, type, A) FLUSH_AND_SATURATE(OP1, op, ".f32" type, f32, A)

CONVERT_INTEGER(".u8", b16);
CONVERT_INTEGER(".s8", b16);
CONVERT_INTEGER(".u16", b16);
CONVERT_INTEGER(".s16", b16);
CONVERT_INTEGER(".u32", b32);
CONVERT_INTEGER(".s32", b32);
CONVERT_INTEGER(".u64", b64);
CONVERT_INTEGER(".s64", b64);
NARROW("16", b16, "8", b16);
NARROW("32", b32, "8", b16);
NARROW("64", b64, "8", b16);
NARROW("32", b32, "16", b16);
NARROW("64", b64, "16", b16);
NARROW("64", b64, "32", b32);
CHANGE_SIGN("8", b16);
CHANGE_SIGN("16", b16);
CHANGE_SIGN("32", b32);
CHANGE_SIGN("64", b64);
OP1("cvt.sat.u16.s8", b16, b16);
OP1("cvt.sat.u32.s8", b32, b16);
OP1("cvt.sat.u64.s8", b64, b16);
OP1("cvt.sat.u32.s16", b32, b16);
OP1("cvt.sat.u64.s16", b64, b16);
OP1("cvt.sat.u64.s32", b64, b32);
FORM("cvt.s8.s32/wide", "cvt.s8.s32 %0, %1;", b32, b32, none, none, none);
FORM("cvt.u16.s32/wide", "cvt.u16.s32 %0, %1;", b32, b32, none, none, none);
FORM("cvt.s64.s16/wide", "cvt.s64.s16 %0, %1;", b64, b64, none, none, none);
OP1("cvt.rmi.ftz.s32.f32", b32, f32);
OP1("cvt.rzi.sat.s32.f32", b32, f32);
OP1("cvt.rn.sat.f32.s32", f32, b32);
F32_FROM("cvt", ".f32", f32);
ROUNDINGS(F32_FROM, "cvt", "i", ".f32", f32);
ROUNDINGS(F32_FROM, "cvt", "", ".f64", f64);
FLUSH_AND_SATURATE(OP1, "cvt", ".f64.f32", f64, f32);
TO_INTEGRAL(".f64.f64", f64, f64);
UNARY("cvt.sat.f64.f64", f64);
BINARY("cvt.pack.sat.u16.s32", b32);
BINARY("cvt.pack.sat.s16.s32", b32);
TERNARY("cvt.pack.sat.u8.s32.b32", b32);
TERNARY("cvt.pack.sat.s8.s32.b32", b32);
TERNARY("cvt.pack.sat.s4.s32.b32", b32);
TERNARY("cvt.pack.sat.u2.s32.b32", b32);

// Atomics

#define CAS(where, space, bits, K)                                                               \
    FORM("atom" space ".cas" bits, ATOMIC_TEXT(space, bits, "atom" space ".cas" bits, "%2, %3"), \
         K, K, K, K, where)
#define INTEGER_ATOMICS(bits, K)                        \
    IN_BOTH_SPACES(ATOM, ".add.u" bits, ".b" bits, K);  \
    IN_BOTH_SPACES(ATOM, ".min.u" bits, ".b" bits, K);  \
    IN_BOTH_SPACES(ATOM, ".min.s" bits, ".b" bits, K);  \
    IN_BOTH_SPACES(ATOM, ".max.u" bits, ".b" bits, K);  \
    IN_BOTH_SPACES(ATOM, ".max.s" bits, ".b" bits, K);  \
    IN_BOTH_SPACES(ATOM, ".and.b" bits, ".b" bits, K);  \
    IN_BOTH_SPACES(ATOM, ".or.b" bits, ".b" bits, K);   \
    IN_BOTH_SPACES(ATOM, ".xor.b" bits, ".b" bits, K);  \
    IN_BOTH_SPACES(ATOM, ".exch.b" bits, ".b" bits, K); \
    IN_BOTH_SPACES(CAS, ".b" bits, K);                  \
    IN_BOTH_SPACES(RED, ".add.u" bits, ".b" bits, K);   \
    ATOM(generic, "", ".add.u" bits, ".b" bits, K)

INTEGER_ATOMICS("32", b32);
INTEGER_ATOMICS("64", b64);
IN_BOTH_SPACES(CAS, ".b16", b16);
IN_BOTH_SPACES(ATOM, ".inc.u32", ".b32", b32);
IN_BOTH_SPACES(ATOM, ".dec.u32", ".b32", b32);
IN_BOTH_SPACES(ATOM, ".add.f32", ".b32", f32);
IN_BOTH_SPACES(ATOM, ".add.f64", ".b64", f64);
IN_BOTH_SPACES(RED, ".add.f32", ".b32", f32);
IN_BOTH_SPACES(RED, ".max.s32", ".b32", b32);

// Warp collectives

// The result holds the value and the predicate. `control` makes the clamp and segment operand.
#define SHUFFLE_TEXT(op, control)                                                              \
    ".reg .pred p; .reg .b32 c, v, t; " control op " v|p, %1, %2, c, -1; selp.b32 t, 1, 0, p;" \
    " mov.b64 %0, {v, t};"
#define SHUFFLE(op, clamp)                                                                         \
    FORM(                                                                                          \
        op,                                                                                        \
        SHUFFLE_TEXT(op, "shl.b32 c, 0x1f00, %3; and.b32 c, c, 0x1f00; or.b32 c, c, " clamp "; "), \
        b64, b32, lane, few32, none);                                                              \
    FORM(op "/any_control", SHUFFLE_TEXT(op, "mov.b32 c, %3; "), b64, b32, amount, b32, none)
// One lane in 32 votes no, so that some warps are unanimous.
#define VOTE(op, source)                                                                        \
    FORM(op "/" source,                                                                         \
         PREDICATE(".reg .pred c; setp.ne.u32 c, %1, 0; " op " p, " source ", -1;"), b32, lane, \
         none, none, none)
#define HALF_WARP                                                           \
    ".reg .pred h; .reg .b32 m; mov.u32 m, %%laneid; setp.lt.u32 h, m, 16;" \
    " selp.b32 m, 0xffff, 0xffff0000, h; "
#define COLLECTIVE(op, K)                                  \
    FORM(op, op " %0, %1, -1;", b32, K, none, none, none); \
    FORM(op "/halves", HALF_WARP op " %0, %1, m;", b32, K, none, none, none)

SHUFFLE("shfl.sync.up.b32", "0");
SHUFFLE("shfl.sync.down.b32", "31");
SHUFFLE("shfl.sync.bfly.b32", "31");
SHUFFLE("shfl.sync.idx.b32", "31");
VOTE("vote.sync.all.pred", "c");
VOTE("vote.sync.any.pred", "!c");
VOTE("vote.sync.uni.pred", "c");
VOTE("vote.sync.uni.pred", "!c");
FORM("vote.sync.ballot.b32", ".reg .pred c; setp.ne.u32 c, %1, 0; vote.sync.ballot.b32 %0, c, -1;",
     b32, flag, none, none, none);
FORM("vote.sync.ballot.b32/halves",
     HALF_WARP ".reg .pred c; setp.ne.u32 c, %1, 0; vote.sync.ballot.b32 %0, c, m;", b32, flag,
     none, none, none);
COLLECTIVE("match.any.sync.b32", few32);
COLLECTIVE("match.any.sync.b64", few64);
FORM("match.all.sync.b32", "min.u32 %0, %1, 1; match.all.sync.b32 %0, %0, -1;", b32, lane, none,
     none, none);
FORM("match.all.sync.b32/predicate",
     PREDICATE("min.u32 %0, %1, 1; match.all.sync.b32 %0|p, %0, -1;"), b32, lane, none, none, none);
#if TARGET >= 80
SIGNS(COLLECTIVE, "redux.sync.add", "32", b32);
SIGNS(COLLECTIVE, "redux.sync.min", "32", b32);
SIGNS(COLLECTIVE, "redux.sync.max", "32", b32);
COLLECTIVE("redux.sync.and.b32", b32);
COLLECTIVE("redux.sync.or.b32", b32);
COLLECTIVE("redux.sync.xor.b32", b32);
#endif

int main(int argc, char **argv)
{
    return conformance_main("instructions_core", argc, argv);
}
