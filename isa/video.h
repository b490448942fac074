/* What lowering tells a video instruction about each of its four operands. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The bytes or halves of a register that it reads or writes, lowest first. */
typedef struct {
    uint8_t bits, count, index[4];
    bool is_negated;
} hd_video_parts;
