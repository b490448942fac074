// Latency and issue interval of each class of instruction, and the cost of branches and barriers.
#include "probes.h"

constexpr int independent_chains = 8, busy_warps = 16, sub_cores = 4;

// Each step feeds the next. Values come from memory, so that nothing folds or goes uniform.
template <class Op, int chains>
__global__ __launch_bounds__(32 * busy_warps) void run_chains(Result *result, int rounds)
{
    // Chains share their other operands, as real loops do, which spares the register file's ports.
    typename Op::Register state[chains][4], common[6];
    const volatile uint64_t *seed = result->sink + threadIdx.x;
    for (auto &chain : state)
        for (auto &value : chain)
            value = *seed;
    for (auto &value : common)
        value = *seed;
    time_block(result, 1, rounds, [&] {
#pragma unroll
        for (int step = 0; step < Op::steps; step++)
            Op::step(state[step % chains], common);
    });
    for (auto &chain : state)
        for (auto value : chain)
            result->sink[threadIdx.x] ^= value;
}

__global__ void fill_sink(Result *result, uint64_t value)
{
    result->sink[threadIdx.x] = value;
}

template <class Op, int chains> double cycles_per_step(int warps, uint64_t seed)
{
    return cycles_per_round([&](int rounds) {
               fill_sink<<<1, 32 * warps>>>(result(), seed);
               run_chains<Op, chains><<<1, 32 * warps>>>(result(), rounds);
           }) /
           Op::steps;
}

// The parameter is the number of warps. With many, the interval is that of one sub-core.
template <class Op> void measure(const char *latency, const char *interval, uint64_t seed)
{
    report(latency, 1, "cycles", [&] { return cycles_per_step<Op, 1>(1, seed); });
    report(interval, 1, "cycles", [&] { return cycles_per_step<Op, independent_chains>(1, seed); });
    report(interval, busy_warps, "cycles", [&] {
        return cycles_per_step<Op, independent_chains>(busy_warps, seed) * sub_cores / busy_warps;
    });
}

static std::vector<void (*)()> classes;

#define CLASS(name, Type, step_count, seed, ...)                                 \
    struct Op_##name {                                                           \
        using Register = Type;                                                   \
        static constexpr int steps = step_count;                                 \
        static __device__ __forceinline__ void step(Type *r, const Type *common) \
        {                                                                        \
            __VA_ARGS__;                                                         \
        }                                                                        \
    };                                                                           \
    static const bool added_##name = classes.emplace_back(                       \
        [] { measure<Op_##name>(#name ".latency", #name ".interval", seed); })

// %0 and %1 change places after each step, which keeps the assembler from merging two steps.
#define SCALAR(name, Type, constraint, steps, seed, text)          \
    CLASS(name, Type, steps, seed, Type x = r[0];                  \
          asm volatile("{ " text " }"                              \
                       : "+" constraint(x)                         \
                       : constraint(r[1]), constraint(common[0])); \
          r[0] = r[1]; r[1] = x)
#define WORD(name, steps, seed, text) SCALAR(name, uint32_t, "r", steps, seed, text)
#define DOUBLE_WORD(name, steps, seed, text) SCALAR(name, uint64_t, "l", steps, seed, text)
#define MMA(name, Type, constraint, text)                                                     \
    CLASS(name, Type, long_loop, 0,                                                           \
          asm volatile("mma.sync.aligned" text ";"                                            \
                       : "+" constraint(r[0]), "+" constraint(r[1]), "+" constraint(r[2]),    \
                         "+" constraint(r[3])                                                 \
                       : constraint(common[0]), constraint(common[1]), constraint(common[2]), \
                         constraint(common[3]), constraint(common[4]), constraint(common[5])))

// Instructions that expand to long sequences get a short loop, to stay in the instruction cache.
constexpr int long_loop = 256, short_loop = 32;
constexpr uint64_t one_f32 = 0x3f800000, one_f64 = 0x3ff0000000000000;

WORD(add_s32, long_loop, 1, "add.s32 %0, %0, %1;");
WORD(lop3, long_loop, 1, "lop3.b32 %0, %0, %1, %2, 0x6a;");
WORD(shf, long_loop, 1, "shf.l.wrap.b32 %0, %0, %1, %2;");
WORD(prmt, long_loop, 1, "prmt.b32 %0, %0, %1, %2;");
WORD(setp_selp, long_loop, 1, ".reg .pred p; setp.lt.s32 p, %1, 5; selp.b32 %0, %0, %2, p;");
WORD(mad_lo_s32, long_loop, 1, "mad.lo.s32 %0, %0, %1, %2;");
WORD(mul_hi_u32, long_loop, 1, "mul.hi.u32 %0, %0, %1;");
WORD(dp4a, long_loop, 1, "dp4a.s32.s32 %0, %0, %1, %2;");
WORD(popc, long_loop, 1, "popc.b32 %0, %1;");
WORD(bfind, long_loop, 1, "bfind.u32 %0, %1;");
WORD(div_u32, short_loop, 1, "div.u32 %0, %0, %1;");
WORD(div_s32, short_loop, 1, "div.s32 %0, %0, %1;");
DOUBLE_WORD(add_s64, long_loop, 1, "add.s64 %0, %0, %1;");
DOUBLE_WORD(mul_lo_s64, short_loop, 1, "mul.lo.s64 %0, %0, %1;");
DOUBLE_WORD(div_u64, short_loop, 1, "div.u64 %0, %0, %1;");
WORD(add_f32, long_loop, 0, "add.rn.f32 %0, %0, %1;");
WORD(fma_f32, long_loop, 0, "fma.rn.f32 %0, %0, %1, %2;");
WORD(div_rn_f32, short_loop, one_f32, "div.rn.f32 %0, %0, %1;");
WORD(div_full_f32, short_loop, one_f32, "div.full.f32 %0, %0, %1;");
WORD(rcp_rn_f32, short_loop, one_f32, "rcp.rn.f32 %0, %1;");
WORD(sqrt_rn_f32, short_loop, one_f32, "sqrt.rn.f32 %0, %1;");
WORD(rsqrt_approx_ftz, long_loop, one_f32, "rsqrt.approx.ftz.f32 %0, %1;");
WORD(rsqrt_approx, short_loop, one_f32, "rsqrt.approx.f32 %0, %1;");
WORD(ex2_approx_ftz, long_loop, 0, "ex2.approx.ftz.f32 %0, %1;");
WORD(sin_approx_ftz, long_loop, 0, "sin.approx.ftz.f32 %0, %1;");
WORD(fma_f16x2, long_loop, 0, "fma.rn.f16x2 %0, %0, %1, %2;");
DOUBLE_WORD(add_f64, long_loop, 0, "add.rn.f64 %0, %0, %1;");
DOUBLE_WORD(fma_f64, long_loop, 0, "fma.rn.f64 %0, %0, %1, %2;");
DOUBLE_WORD(div_rn_f64, short_loop, one_f64, "div.rn.f64 %0, %0, %1;");
DOUBLE_WORD(sqrt_rn_f64, short_loop, one_f64, "sqrt.rn.f64 %0, %1;");
WORD(cvt_f32_s32, long_loop, 1, "cvt.rn.f32.s32 %0, %1;");
WORD(cvt_s32_f32, long_loop, 1, "cvt.rzi.s32.f32 %0, %1;");
DOUBLE_WORD(cvt_f64_s64, long_loop, 1, "cvt.rn.f64.s64 %0, %1;");
WORD(shfl, long_loop, 1, "shfl.sync.idx.b32 %0, %1, %0, 31, -1;");
WORD(setp_vote, long_loop, 1,
     ".reg .pred p; setp.ne.u32 p, %1, %2; vote.sync.ballot.b32 %0, p, -1;");
WORD(match_any, short_loop, 1, "match.any.sync.b32 %0, %1, -1;");
MMA(mma_m16n8k8_f32_f16, uint32_t, "r",
    ".m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%8}, {%0, %1, %2, %3}");
#if __CUDA_ARCH_LIST__ >= 800
#define WIDE_OPERANDS " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3}"
WORD(redux, short_loop, 1, "redux.sync.add.u32 %0, %1, -1;");
MMA(mma_m16n8k16_f32_f16, uint32_t, "r", ".m16n8k16.row.col.f32.f16.f16.f32" WIDE_OPERANDS);
MMA(mma_m16n8k8_f32_tf32, uint32_t, "r", ".m16n8k8.row.col.f32.tf32.tf32.f32" WIDE_OPERANDS);
MMA(mma_m16n8k32_s32_s8, uint32_t, "r", ".m16n8k32.row.col.s32.s8.s8.s32" WIDE_OPERANDS);
MMA(mma_m8n8k4_f64, uint64_t, "l",
    ".m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%4}, {%5}, {%0, %1}");
#endif

// One multiply-add, a count, a comparison and a taken branch.
__global__ void tight_loop(Result *result, int rounds)
{
    unsigned x = threadIdx.x;
    time_block(result, 1, rounds * short_loop, [&] { x = x * x + 1; });
    result->sink[threadIdx.x] = x;
}

__device__ __noinline__ unsigned square(unsigned x)
{
    return x * x + 1;
}

__global__ void calls(Result *result, int rounds)
{
    unsigned x = threadIdx.x;
    time_block(result, 1, rounds, [&] {
#pragma unroll
        for (int i = 0; i < short_loop; i++)
            x = square(x);
    });
    result->sink[threadIdx.x] = x;
}

// An if and an else, each a loop of one trip so that it stays a branch.
__global__ void if_else(Result *result, int rounds, int lanes_taken, int trips)
{
    unsigned x = threadIdx.x;
    time_block(result, 1, rounds * short_loop, [&] {
        if (threadIdx.x < lanes_taken) {
#pragma unroll 1
            for (int i = 0; i < trips; i++)
                x = x * x + 1;
        } else {
#pragma unroll 1
            for (int i = 0; i < trips; i++)
                x = x * x * x;
        }
        __syncwarp();
    });
    result->sink[threadIdx.x] = x;
}

__global__ void barriers(Result *result, int rounds)
{
    time_block(result, 1, rounds, [] {
#pragma unroll
        for (int i = 0; i < short_loop; i++)
            __syncthreads();
    });
}

template <class... Args>
static void report_loop(const char *name, int parameter, int threads,
                        void (*kernel)(Result *, int, Args...), Args... args)
{
    report(name, parameter, "cycles", [&] {
        auto launch = [&](int rounds) { kernel<<<1, threads>>>(result(), rounds, args...); };
        return cycles_per_round(launch) / short_loop;
    });
}

int main(int argc, char **argv)
{
    start_probes(argc, argv);
    for (auto measure_class : classes)
        measure_class();
    report_loop("loop.iteration", 1, 32, tight_loop);
    report_loop("call.round_trip", 1, 32, calls);
    for (int taken : {32, 16})
        report_loop("if_else.by_lanes_taken", taken, 32, if_else, taken, 1);
    for (int warps = 1; warps <= 32; warps *= 2)
        report_loop("barrier.by_warps", warps, 32 * warps, barriers);
}
