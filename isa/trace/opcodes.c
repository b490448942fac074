/* What each SASS opcode of Pascal, Volta, Turing and Ampere costs and touches. The names are those
 * of NVIDIA's "CUDA Binary Utilities" and Accel-Sim's tables; an opcode takes the unit that the PTX
 * instruction with its meaning takes. Not modelled: the uniform datapath, whose instructions go to
 * the integer unit. */
#include "base/bits.h"
#include "isa/trace/sass.h"

#include <string.h>

typedef struct {
    const char *names;
    uint8_t cost, role, space, kind;
} family;

#define COMPUTE(cost) HD_COST_##cost, HD_SASS_COMPUTE, 0, 0
#define OTHER(cost, role) HD_COST_##cost, HD_SASS_##role, 0, 0
#define ACCESS(cost, space, kind) HD_COST_##cost, HD_SASS_ACCESS, HD_SASS_##space, HD_##kind

static const family families[] = {
    {".BFE.BFI.BMSK.CSET.CSETP.IABS.IADD.IADD3.IADD32I.ICMP.IMNMX.ISCADD.ISCADD32I.ISET.ISETP.LEA."
     "LOP.LOP3.LOP32I.MOV.MOV32I.P2R.PLOP3.PRMT.PSET.PSETP.R2P.SEL.SGXT.SHF.SHL.SHR.VABSDIFF."
     "VABSDIFF4.VADD.VMAD.VMNMX.VSET.VSETP.VSHL.VSHR.VOTE.VOTE_VTG.F2FP.F2IP.I2FP.I2IP.NOP.QSPC."
     "CS2R.LEPC.BMOV.BREAK.BSSY.SSY.PBK.PCNT.PEXIT.PRET.RPCMOV.YIELD.CSMTEST.ERRBAR.PMTRIG."
     "GETLMEMBASE.SETLMEMBASE.SETCTAID.R2B.",
     COMPUTE(INT)},
    {".R2UR.UBMSK.UBREV.UCLEA.UF2FP.UFLO.UIADD3.UIMAD.UISETP.ULDC.ULEA.ULOP.ULOP3.ULOP32I.UMOV."
     "UP2UR.UPLOP3.UPOPC.UPRMT.UPSETP.UR2UP.USEL.USGXT.USHF.USHL.USHR.VOTEU.",
     COMPUTE(INT)},
    {".IDP.IDP4A.IMAD.IMAD32I.IMADSP.IMUL.IMUL32I.XMAD.", COMPUTE(INT_MUL)},
    {".FADD.FADD32I.FCHK.FCMP.FFMA.FFMA32I.FMNMX.FMUL.FMUL32I.FSEL.FSET.FSETP.FSWZADD.RRO.",
     COMPUTE(FP32)},
    {".HADD2.HADD2_32I.HFMA2.HFMA2_32I.HMNMX2.HMUL2.HMUL2_32I.HSET2.HSETP2.", COMPUTE(FP16)},
    {".DADD.DFMA.DMNMX.DMUL.DSET.DSETP.", COMPUTE(FP64)},
    {".MUFU.", COMPUTE(SFU)},
    {".BREV.F2F.F2I.FLO.FRND.I2F.I2I.", COMPUTE(CONVERT)},
    {".POPC.", COMPUTE(POPC)},
    {".BMMA.DMMA.HMMA.IMMA.", COMPUTE(TENSOR)},
    {".B2R.S2R.S2UR.", COMPUTE(SPECIAL)},
    {".MATCH.MOVM.REDUX.SHFL.", COMPUTE(SHUFFLE)},
    {".BPT.BRA.BRK.BRX.BRXU.BSYNC.CAL.CALL.CONT.EXIT.JCAL.JMP.JMX.JMXU.KILL.NANOSLEEP.RET.RTT.SYNC."
     "WARPSYNC.",
     OTHER(CONTROL, BRANCH)},
    {".BAR.", OTHER(CONTROL, BARRIER)},
    {".CCTL.CCTLL.CCTLT.MEMBAR.", OTHER(MEMORY, FENCE)},
    {".LDGDEPBAR.", OTHER(INT, COMMIT)},
    {".DEPBAR.", OTHER(INT, AWAIT)},
    {".LDGSTS.", HD_COST_MEMORY, HD_SASS_COPY, HD_SASS_GENERIC, HD_LOAD},
    {".LDG.", ACCESS(MEMORY, GLOBAL, LOAD)},
    {".STG.", ACCESS(MEMORY, GLOBAL, STORE)},
    {".ATOMG.", ACCESS(MEMORY, GLOBAL, ATOMIC)},
    {".LDS.LDSM.", ACCESS(SHARED, SHARED, LOAD)},
    {".STS.", ACCESS(SHARED, SHARED, STORE)},
    {".ATOMS.", ACCESS(SHARED, SHARED, ATOMIC)},
    {".ARRIVES.", COMPUTE(SHARED)},
    {".LDL.", ACCESS(MEMORY, LOCAL, LOAD)},
    {".STL.", ACCESS(MEMORY, LOCAL, STORE)},
    {".LD.", ACCESS(MEMORY, GENERIC, LOAD)},
    {".ST.", ACCESS(MEMORY, GENERIC, STORE)},
    {".ATOM.", ACCESS(MEMORY, GENERIC, ATOMIC)},
    {".RED.", ACCESS(MEMORY, GENERIC, REDUCE)},
    {".LDC.SULD.SUQUERY.TEX.TEXS.TLD.TLD4.TLD4S.TLDS.TMML.TXD.TXQ.",
     ACCESS(MEMORY, UNRECORDED, LOAD)},
    {".SUATOM.", ACCESS(MEMORY, UNRECORDED, ATOMIC)},
    {".SURED.SUST.", ACCESS(MEMORY, UNRECORDED, STORE)},
};

/* Whether the first part of `parts` is one of `names`. Both have a dot around every part. */
static bool starts_with(const char *parts, const char *names)
{
    return memmem(names, strlen(names), parts, strcspn(parts + 1, ".") + 2);
}

static bool has(const char *opcode, const char *names)
{
    for (const char *part = opcode; part[1]; part = strchr(part + 1, '.'))
        if (starts_with(part, names))
            return true;
    return false;
}

/* The line's own width field is not used: the tracer gets it wrong for signed and floating types.
 */
static uint8_t access_size(const char *opcode)
{
    if (has(opcode, ".128.U128.LDSM."))
        return 16;
    if (has(opcode, ".64.U64.S64.F64."))
        return 8;
    if (has(opcode, ".16.U16.S16."))
        return 2;
    return has(opcode, ".8.U8.S8.") ? 1 : 4;
}

static uint8_t caching(const char *opcode, const hd_sass *sass)
{
    if (has(opcode, ".LDC."))
        return HD_CACHE_CONSTANT;
    bool coherent = has(opcode, ".STRONG.") && has(opcode, ".GPU.SYS.");
    return coherent || sass->kind >= HD_ATOMIC || has(opcode, ".CG.CV.MMIO.BYPASS.") ? HD_CACHE_L2
                                                                                     : HD_CACHE_ALL;
}

static void refine_access(const char *opcode, hd_sass *sass, hd_sass_widths *widths)
{
    enum { MATRIX_ROWS = 8, WIDEST_ATOMIC = 8 };
    sass->size = access_size(opcode);
    if (sass->kind >= HD_ATOMIC)
        sass->size = (uint8_t)hd_min(sass->size, WIDEST_ATOMIC);
    sass->caching = caching(opcode, sass);
    sass->operands = has(opcode, ".CAS.CAST.") ? 2 : 1;
    sass->address_lanes = HD_ALL_LANES;
    widths->result = widths->sources = (uint8_t)hd_div_ceil(sass->size, sizeof(uint32_t));
    widths->address = has(opcode, ".E.") ? 2 : 1;
    if (has(opcode, ".LDSM.")) {
        widths->result = has(opcode, ".4.") ? 4 : has(opcode, ".2.") ? 2 : 1;
        sass->address_lanes = (hd_lanes)hd_low_bits((uint64_t)widths->result * MATRIX_ROWS);
    }
    if (sass->role == HD_SASS_COPY) {
        widths->sources = 2; /* the shared address comes first, and then the global one */
        widths->address = 1;
    }
}

/* A step of the tensor unit is 256 multiply-adds of f16; other types take more or fewer. */
static void refine_product(const char *opcode, hd_sass *sass, hd_sass_widths *widths)
{
    static const struct {
        const char *shape;
        unsigned m, k; /* n is 8 */
    } shapes[] = {
        {".884.", 8, 4},     {".8816.", 8, 16},     {".8832.", 8, 32},     {".88128.", 8, 128},
        {".1684.", 16, 4},   {".1688.", 16, 8},     {".16816.", 16, 16},   {".16832.", 16, 32},
        {".16864.", 16, 64}, {".168128.", 16, 128}, {".168256.", 16, 256},
    };
    enum { N = 8, STEP_BITS = 256 * 16, FP64_SLOWDOWN = 16 };
    unsigned m = 8, k = 4;
    for (size_t i = 0; i < HD_COUNT(shapes); i++) {
        if (has(opcode, shapes[i].shape)) {
            m = shapes[i].m;
            k = shapes[i].k;
        }
    }
    unsigned bits = has(opcode, ".DMMA.")    ? 16 * FP64_SLOWDOWN
                    : has(opcode, ".TF32.")  ? 32
                    : has(opcode, ".HMMA.")  ? 16
                    : has(opcode, ".BMMA.")  ? 1
                    : has(opcode, ".S4.U4.") ? 4
                                             : 8;
    unsigned steps = m * N * k * bits / STEP_BITS / (has(opcode, ".SP.") ? 2 : 1);
    sass->op.count = (uint8_t)hd_min(hd_max(steps, 1), UINT8_MAX);
    bool halves = has(opcode, ".HMMA.") && !has(opcode, ".F32.");
    widths->result = has(opcode, ".DMMA.") || (m == 16 && !halves) ? 4 : 2;
}

static void refine_arithmetic(const char *opcode, hd_sass *sass, hd_sass_widths *widths)
{
    if (sass->op.cost == HD_COST_FP64)
        widths->sources = 2;
    if (has(opcode, ".DADD.DFMA.DMNMX.DMUL.WIDE.") ||
        (has(opcode, ".CS2R.") && !has(opcode, ".32.")))
        widths->result = 2;
    /* A conversion names its result's type first, where it is not the 32-bit default. */
    if (strstr(opcode, "2F.F64.") || (has(opcode, ".F2I.") && has(opcode, ".S64.U64.")) ||
        (has(opcode, ".FRND.") && has(opcode, ".F64.")))
        widths->result = 2;
}

bool hd_sass_classify(const char *opcode, hd_sass *sass, hd_sass_widths *widths)
{
    const family *f = families;
    while (!starts_with(opcode, f->names))
        if (++f == families + HD_COUNT(families))
            return false;
    sass->op = (hd_op){.cost = f->cost, .count = 1, .chain = 1, .instructions = 1};
    sass->role = f->role;
    sass->space = f->space;
    sass->kind = f->kind;
    *widths = (hd_sass_widths){1, 1, 1};

    if (f->role == HD_SASS_ACCESS || f->role == HD_SASS_COPY) {
        refine_access(opcode, sass, widths);
    } else if (f->role == HD_SASS_FENCE) {
        sass->op.drains = has(opcode, ".MEMBAR.") && !has(opcode, ".CTA.SM.");
        sass->fence = sass->op.drains ? HD_RELEASES : has(opcode, ".IVALL.") ? HD_ACQUIRES : 0;
    } else if (f->role == HD_SASS_BARRIER) {
        sass->role = has(opcode, ".ARV.") ? HD_SASS_COMPUTE : HD_SASS_BARRIER;
    } else if (f->cost == HD_COST_TENSOR) {
        refine_product(opcode, sass, widths);
    } else {
        refine_arithmetic(opcode, sass, widths);
    }
    return true;
}
