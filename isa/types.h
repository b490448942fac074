/* PTX's types. */
#pragma once

#include <stddef.h>

#define HD_TYPES(X) /* constant, name, bits, kind: b, u, s, f or p */ \
    X(PRED, "pred", 1, 'p')                                           \
    X(B8, "b8", 8, 'b')                                               \
    X(B16, "b16", 16, 'b')                                            \
    X(B32, "b32", 32, 'b')                                            \
    X(B64, "b64", 64, 'b')                                            \
    X(B128, "b128", 128, 'b')                                         \
    X(U8, "u8", 8, 'u')                                               \
    X(U16, "u16", 16, 'u')                                            \
    X(U32, "u32", 32, 'u')                                            \
    X(U64, "u64", 64, 'u')                                            \
    X(U16X2, "u16x2", 32, 'u')                                        \
    X(S8, "s8", 8, 's')                                               \
    X(S16, "s16", 16, 's')                                            \
    X(S32, "s32", 32, 's')                                            \
    X(S64, "s64", 64, 's')                                            \
    X(S16X2, "s16x2", 32, 's')                                        \
    X(F16, "f16", 16, 'f')                                            \
    X(F16X2, "f16x2", 32, 'f')                                        \
    X(BF16, "bf16", 16, 'f')                                          \
    X(BF16X2, "bf16x2", 32, 'f')                                      \
    X(TF32, "tf32", 32, 'f')                                          \
    X(F32, "f32", 32, 'f')                                            \
    X(F64, "f64", 64, 'f')

#define HD_TYPE_CONSTANT(constant, name, bits, kind) HD_##constant,
typedef enum { HD_NO_TYPE, HD_TYPES(HD_TYPE_CONSTANT) HD_TYPE_COUNT } hd_type;

typedef struct {
    const char *name;
    unsigned bits;
    char kind;
} hd_type_info;

extern const hd_type_info hd_types[HD_TYPE_COUNT];

/* HD_NO_TYPE if `name`, without its dot, is no type. */
hd_type hd_type_named(const char *name, size_t length);
