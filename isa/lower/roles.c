/* What the optimising stages know about an instruction. One that is not listed stays where it is,
 * and nothing moves past it. */
#include "isa/lower/lower.h"

/* Whole spellings, between spaces. */
static const char *const spellings[HD_ROLES] = {
    [HD_ROLE_COPY] = " mov.pred mov.b32 mov.b64 ",
    [HD_ROLE_FREE] =
        (" <narrow> <widen>.u32 <pack>.b64.b32 <unpack>.b64.b32 cvt.u32.u64 cvt.u64.u32 "
         "cvt.u16.u32 cvt.u32.u16 cvt.u16.u64 cvt.u64.u16 "
         "not.pred neg.f32 abs.f32 neg.ftz.f32 abs.ftz.f32 neg.f64 abs.f64 "),
    [HD_ROLE_ADD] = " add.s32 add.u32 add.s64 add.u64 ",
    [HD_ROLE_SUBTRACT] = " sub.s32 sub.u32 sub.s64 sub.u64 neg.s32 neg.s64 ",
    [HD_ROLE_MULTIPLY] = " mul.lo.s32 mul.lo.u32 mul.lo.s64 mul.lo.u64 ",
    [HD_ROLE_MULTIPLY_WIDE] = " mul.wide.s32 mul.wide.u32 ",
    [HD_ROLE_MULTIPLY_ADD] = " mad.lo.s32 mad.lo.u32 mad.wide.s32 mad.wide.u32 ",
    [HD_ROLE_SHIFT_LEFT] = " shl.b32 shl.b64 ",
    [HD_ROLE_SHIFT_RIGHT] = " shr.u32 shr.s32 shr.b32 shr.u64 shr.s64 shr.b64 ",
    [HD_ROLE_SIGN_EXTEND] = " cvt.s64.s32 <widen>.s32 ",
    [HD_ROLE_SELECT] = " selp.b32 selp.u32 selp.s32 selp.f32 ",
    [HD_ROLE_AND] = " and.b16 and.b32 and.b64 ",
    [HD_ROLE_LOGIC] = " or.b16 or.b32 or.b64 xor.b16 xor.b32 xor.b64 not.b16 not.b32 not.b64 ",
    [HD_ROLE_COMBINE] = " and.pred or.pred xor.pred ",
    [HD_ROLE_FLOAT_MULTIPLY] = " mul.f32 mul.ftz.f32 mul.f64 ",
    [HD_ROLE_FLOAT_ADD] = " add.f32 sub.f32 add.ftz.f32 sub.ftz.f32 add.f64 sub.f64 ",
    [HD_ROLE_FLOAT_MULTIPLY_ADD] = " fma.rn.f32 fma.rn.ftz.f32 ",
    [HD_ROLE_SATURATE] = " cvt.sat.f32.f32 cvt.ftz.sat.f32.f32 ",
};

/* Opcodes that only compute, each lane for itself. */
static const char pure_opcodes[] =
    " abs add addc and bfe bfi bfind bmsk brev clz cnot copysign cos cvt div dp2a dp4a ex2 fma lg2 "
    "lop3 mad mad24 madc max min mul mul24 neg not or popc prmt rcp rem rsqrt sad selp set shf shl "
    "shr sin slct sqrt sub subc szext tanh testp xor <pack> <unpack> <widen> ";

static bool is_listed(const char *list, const char *word, size_t length)
{
    for (const char *at = list; at && (at = strchr(at, ' ')) && *++at;)
        if (!strncmp(at, word, length) && at[length] == ' ')
            return true;
    return false;
}

hd_role hd_role_of(const char *spelling)
{
    for (hd_role role = 0; role < HD_ROLES; role++)
        if (is_listed(spellings[role], spelling, strlen(spelling)))
            return role;
    const size_t opcode = strcspn(spelling, ".");
    if (is_listed(" div rcp sqrt ", spelling, opcode) && strstr(spelling, ".r"))
        return HD_ROLE_SUBROUTINE; /* .rn and the like */
    if (is_listed(" setp ", spelling, opcode))
        return HD_ROLE_COMPARE;
    if (is_listed(" shfl vote redux match mma tex tld4 ", spelling, opcode))
        return HD_ROLE_MOVABLE;
    return is_listed(pure_opcodes, spelling, opcode) ? HD_ROLE_PURE : HD_ROLE_NONE;
}
