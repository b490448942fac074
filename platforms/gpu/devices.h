/* A GPU as one of several in a host. */
#pragma once

#include <heddle/heddle.h>

enum { HD_MAX_DEVICES = 8 };

/* Makes a new GPU number `ordinal` of host.devices, whose allocations share no address. */
void hd_gpu_set_device(hd_gpu *gpu, unsigned ordinal);
unsigned hd_gpu_device(const hd_gpu *gpu);
