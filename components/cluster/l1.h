#pragma once

#include "components/packet.h"

/* One design in two sizes. Their setup is an hd_return_path. */
extern const hd_class hd_l1, hd_constant_cache;

typedef void hd_line_reader(void *context, uint64_t address, uint8_t data[HD_LINE]);

/* The back door: brings the data of a cache that keeps its tags between kernels up to date. */
void hd_l1_refresh(hd_component *cache, hd_line_reader *read, void *context);
