// The macros that turn one table row into one kernel, which applies one PTX instruction form.
#pragma once

#include "operands.h"

// The virtual architecture being built for. Rows that need a later one are left out.
#define TARGET (__CUDA_ARCH_LIST__ / 10)

// How far an approximate result may lie from the recorded one. Either limit suffices.
struct Bound {
    uint64_t ulps;
    double absolute;
};

struct Form {
    const char *name;
    void (*kernel)(const uint64_t *in, uint64_t *out, uint64_t resource);
    Kind result;
    std::vector<Kind> operands;
    Bound bound = {};
    int outputs = 1;                       // results of each thread
    uint64_t (*make_resource)() = nullptr; // a texture, say
};

constexpr int results_per_form = 1024;
constexpr int threads_per_block = 32;

inline std::vector<Form> forms;

inline bool add_form(const Form &form)
{
    forms.push_back(form);
    return true;
}

// Each kind of operand is a constant here, and a REGISTER_ macro that gives its register class.
namespace kind
{
constexpr Kind none{Kind::unused, 32, 0, 1}, global = none, shared = none, generic = none;
constexpr Kind b16{Kind::any, 16, 0, 1}, b32{Kind::any, 32, 0, 1}, b64{Kind::any, 64, 0, 1};
constexpr Kind f32{Kind::any, 32, 8, 1}, f64{Kind::any, 64, 11, 1};
constexpr Kind amount{Kind::amount, 32, 0, 1};
constexpr Kind flag{Kind::below, 32, 0, 1, 2}, lane{Kind::below, 32, 0, 1, 32};
constexpr Kind few32{Kind::below, 32, 0, 1, 5}, few64{Kind::below, 32, 0, 2, 2};
constexpr Kind angle{Kind::moderate, 32, 8, 1, 3};
} // namespace kind

#define REGISTER_b16(use) use("h", uint16_t)
#define REGISTER_b32(use) use("r", uint32_t)
#define REGISTER_b64(use) use("l", uint64_t)
#define REGISTER_f32 REGISTER_b32
#define REGISTER_f64 REGISTER_b64
#define REGISTER_amount REGISTER_b32
#define REGISTER_flag REGISTER_b32
#define REGISTER_lane REGISTER_b32
#define REGISTER_few32 REGISTER_b32
#define REGISTER_few64 REGISTER_b64
#define REGISTER_angle REGISTER_b32
#define REGISTER_none REGISTER_b32
#define REGISTER_shared REGISTER_b32
#define REGISTER_global REGISTER_b64
#define REGISTER_generic REGISTER_b64

#define PICK_CONSTRAINT(constraint, type) constraint
#define PICK_TYPE(constraint, type) type
#define TYPE_OF(K) REGISTER_##K(PICK_TYPE)
#define INPUT(K, value) REGISTER_##K(PICK_CONSTRAINT)((TYPE_OF(K))(value))
#define OUTPUT(K, variable) "=" REGISTER_##K(PICK_CONSTRAINT)(variable)

// The address of a cell that belongs to this thread alone.
__device__ __forceinline__ uint64_t *shared_cell()
{
    __shared__ uint64_t cells[threads_per_block];
    return cells + threadIdx.x;
}

// The last operand may be an address instead of a value.
#define LAST_none 0
#define LAST_amount in[3]
#define LAST_b64 in[3]
#define LAST_global __cvta_generic_to_global(out)
#define LAST_shared __cvta_generic_to_shared(shared_cell())
#define LAST_generic (threadIdx.x % 2 ? out : shared_cell())

// `text` computes %0, of kind D, from %1 to %4, of kinds A, B, C and E. A Bound may follow.
#define FORM(...) FORM_EXPANDED(__COUNTER__, __VA_ARGS__)
#define FORM_EXPANDED(...) FORM_NUMBERED(__VA_ARGS__)
#define FORM_NUMBERED(n, name, text, D, A, B, C, E, ...)                                     \
    __global__ void form_##n(const uint64_t *in, uint64_t *out, uint64_t resource)           \
    {                                                                                        \
        unsigned thread = blockIdx.x * threads_per_block + threadIdx.x;                      \
        in += 4 * thread;                                                                    \
        out += thread;                                                                       \
        TYPE_OF(D) d;                                                                        \
        asm volatile("{ " text " }"                                                          \
                     : OUTPUT(D, d)                                                          \
                     : INPUT(A, in[0]), INPUT(B, in[1]), INPUT(C, in[2]), INPUT(E, LAST_##E) \
                     : "memory");                                                            \
        *out = d;                                                                            \
    }                                                                                        \
    static const bool added_##n =                                                            \
        add_form({name, form_##n, kind::D, {kind::A, kind::B, kind::C, kind::E}, __VA_ARGS__})

#define OP1(op, D, A, ...) FORM(op, op " %0, %1;", D, A, none, none, none, __VA_ARGS__)
#define OP2(op, D, A, B, ...) FORM(op, op " %0, %1, %2;", D, A, B, none, none, __VA_ARGS__)
#define OP3(op, D, A, B, C) FORM(op, op " %0, %1, %2, %3;", D, A, B, C, none)

// Operands and result of one kind.
#define UNARY(op, K) OP1(op, K, K)
#define BINARY(op, K) OP2(op, K, K, K)
#define TERNARY(op, K) OP3(op, K, K, K, K)

// Each of these applies ROW to `before` + a modifier + `after`.
#define SIGNS(ROW, before, after, ...)   \
    ROW(before ".u" after, __VA_ARGS__); \
    ROW(before ".s" after, __VA_ARGS__)
#define ROUNDINGS(ROW, before, after, ...) \
    ROW(before ".rn" after, __VA_ARGS__);  \
    ROW(before ".rz" after, __VA_ARGS__);  \
    ROW(before ".rm" after, __VA_ARGS__);  \
    ROW(before ".rp" after, __VA_ARGS__)
#define TO_INTEGRAL(types, D, A) ROUNDINGS(OP1, "cvt", "i" types, D, A)

// Predicates p and q become bits 0 and 1 of the result.
#define PREDICATES(text)                                                                \
    ".reg .pred p, q; .reg .b32 t; " text " selp.b32 t, 2, 0, q; selp.b32 %0, 1, 0, p;" \
    " or.b32 %0, %0, t;"
#define PREDICATE(text) ".reg .pred p; " text " selp.b32 %0, 1, 0, p;"
#define SETP(op, K) FORM(op, PREDICATE(op " p, %1, %2;"), b32, K, K, none, none)
#define SETP_PAIR(op, K) FORM(op, PREDICATES(op " p|q, %1, %2;"), b32, K, K, none, none)

#define COMPARISONS(ROW, before, after, ...) \
    ROW(before ".eq" after, __VA_ARGS__);    \
    ROW(before ".ne" after, __VA_ARGS__);    \
    ROW(before ".lt" after, __VA_ARGS__);    \
    ROW(before ".le" after, __VA_ARGS__);    \
    ROW(before ".gt" after, __VA_ARGS__);    \
    ROW(before ".ge" after, __VA_ARGS__)
#define FLOAT_COMPARISONS(ROW, before, after, ...)    \
    COMPARISONS(ROW, before, after, __VA_ARGS__);     \
    COMPARISONS(ROW, before, "u" after, __VA_ARGS__); \
    ROW(before ".num" after, __VA_ARGS__);            \
    ROW(before ".nan" after, __VA_ARGS__)

// Memory holds %1 and the atomic's operands follow. The result is what memory holds afterward,
// spoiled if the atomic returned anything but the old value.
#define ATOMIC_TEXT(space, bits, op, operands)                                                    \
    ".reg " bits " old; st" space bits " [%4], %1; " op " old, [%4], " operands "; ld" space bits \
    " %0, [%4]; xor" bits " old, old, %1; xor" bits " %0, %0, old;"
#define ATOM(where, space, op, bits, K) \
    FORM("atom" space op, ATOMIC_TEXT(space, bits, "atom" space op, "%2"), K, K, K, none, where)
#define RED(where, space, op, bits, K)                                                            \
    FORM("red" space op,                                                                          \
         "st" space bits " [%4], %1; red" space op " [%4], %2; ld" space bits " %0, [%4];", K, K, \
         K, none, where)
#define IN_BOTH_SPACES(ROW, ...)         \
    ROW(global, ".global", __VA_ARGS__); \
    ROW(shared, ".shared", __VA_ARGS__)
