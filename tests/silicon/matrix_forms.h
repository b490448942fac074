// Rows for instructions whose operands are fragments: several registers in each thread of a warp.
#pragma once

#include "forms.h"

#define D_1 "{%0}"
#define D_2 "{%0, %1}"
#define D_4 "{%0, %1, %2, %3}"
#define D_8 "{%0, %1, %2, %3, %4, %5, %6, %7}"
#define A_1 "{%8}"
#define A_2 "{%8, %9}"
#define A_4 "{%8, %9, %10, %11}"
#define A_8 "{%8, %9, %10, %11, %12, %13, %14, %15}"
#define B_1 "{%16}"
#define B_2 "{%16, %17}"
#define B_4 "{%16, %17, %18, %19}"
#define C_2 "{%24, %25}"
#define C_4 "{%24, %25, %26, %27}"
#define C_8 "{%24, %25, %26, %27, %28, %29, %30, %31}"
// The shared address of three matrices of 1 KiB each, which hold the warp's A, B and C operands.
#define TILE "%32"

__device__ __forceinline__ uint32_t fill_tile(const uint64_t *in)
{
    __shared__ __align__(128) uint32_t tile[3][threads_per_block][fragment_registers];
    for (int matrix = 0; matrix < 3; matrix++)
        for (int i = 0; i < fragment_registers; i++)
            tile[matrix][threadIdx.x][i] = in[matrix * fragment_registers + i];
    __syncwarp();
    return __cvta_generic_to_shared(tile);
}

struct Fragment {
    Kind kind;
    int registers;
};

inline std::vector<Kind> fragments(Fragment a, Fragment b = {}, Fragment c = {})
{
    std::vector<Kind> kinds;
    for (const Fragment &fragment : {a, b, c})
        for (int i = 0; i < fragment_registers; i++)
            kinds.push_back(i < fragment.registers ? fragment.kind : kind::none);
    return kinds;
}

#define EIGHT(OPERAND, R, array, first)                                                           \
    OPERAND(R, array[first]), OPERAND(R, array[first + 1]), OPERAND(R, array[first + 2]),         \
        OPERAND(R, array[first + 3]), OPERAND(R, array[first + 4]), OPERAND(R, array[first + 5]), \
        OPERAND(R, array[first + 6]), OPERAND(R, array[first + 7])

// `text` computes `outputs` registers of class R. `tile` says whether it uses TILE.
#define MATRIX_FORM(...) MATRIX_FORM_EXPANDED(__COUNTER__, __VA_ARGS__)
#define MATRIX_FORM_EXPANDED(...) MATRIX_FORM_NUMBERED(__VA_ARGS__)
#define MATRIX_FORM_NUMBERED(n, name, text, R, outputs, tile, ...)                              \
    __global__ void form_##n(const uint64_t *in, uint64_t *out, uint64_t)                       \
    {                                                                                           \
        unsigned thread = blockIdx.x * threads_per_block + threadIdx.x;                         \
        in += 3 * fragment_registers * thread;                                                  \
        TYPE_OF(R) d[fragment_registers];                                                       \
        asm volatile("{ " text " }"                                                             \
                     : EIGHT(OUTPUT, R, d, 0)                                                   \
                     : EIGHT(INPUT, R, in, 0), EIGHT(INPUT, R, in, 8), EIGHT(INPUT, R, in, 16), \
                       "r"(tile ? fill_tile(in) : 0)                                            \
                     : "memory");                                                               \
        for (int i = 0; i < outputs; i++)                                                       \
            out[thread * outputs + i] = d[i];                                                   \
    }                                                                                           \
    static const bool added_##n =                                                               \
        add_form({name, form_##n, kind::R, fragments(__VA_ARGS__), {}, outputs})
