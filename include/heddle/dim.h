/* The size of a grid or a block. */
#ifndef HEDDLE_DIM_H
#define HEDDLE_DIM_H

#include <stdint.h>

typedef struct {
    uint32_t x, y, z;
} hd_dim;

#endif
