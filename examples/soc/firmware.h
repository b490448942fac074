/* What runs on the CPU. It needs no C library, and knows nothing of SystemC. */
#pragma once

#include <heddle/driver.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    uint64_t cycles, requests, request_cycles; /* of the GPU, and on its way to memory */
    bool right;
} measurement;

typedef void memory_reader(void *context, uint64_t bus_address, void *data, size_t size);

/* Has the GPU work out y = 2x + y in its window of the bus, and checks the result. */
measurement run_saxpy(const hd_driver_platform *platform, memory_reader *read_memory, uint64_t base,
                      uint64_t size);

#ifdef __cplusplus
}
#endif
