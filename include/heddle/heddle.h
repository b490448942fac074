/* Heddle's C API: configure a GPU, load PTX, launch kernels, read the results.
 *
 * A call that can fail returns false or NULL and describes why in `error`. Every `_free` accepts
 * NULL. Use one GPU from one thread at a time; several GPUs may live in one process. */
#ifndef HEDDLE_HEDDLE_H
#define HEDDLE_HEDDLE_H

#include <heddle/dim.h>
#include <heddle/error.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct hd_config hd_config;
typedef struct hd_gpu hd_gpu;
typedef struct hd_module hd_module;

typedef uint64_t hd_address; /* in device memory */

const char *hd_version(void);

/* `gpu` is a preset's name or the path of a configuration file. */
hd_config *hd_config_new(const char *gpu, hd_error *error);
/* Names and values are those of `heddle params`, such as "l2.size" and "6MiB". */
bool hd_config_set(hd_config *config, const char *name, const char *value, hd_error *error);
void hd_config_free(hd_config *config);

enum {
    HD_GPU_FUNCTIONAL = 1, /* compute results, and no timing */
    HD_GPU_LOCKSTEP = 2,   /* tick every component on every cycle: the same results, slowly */
};

/* The GPU keeps its own copy of `config`. */
hd_gpu *hd_gpu_new(const hd_config *config, unsigned flags, hd_error *error);
/* The host threads that may simulate it; results do not depend on them. 0, the default, takes the
 * cores that are free. Call it before the first launch. */
bool hd_gpu_set_threads(hd_gpu *gpu, unsigned threads, hd_error *error);
/* Streams counters to an HDF5 file. Call it before the first launch. */
bool hd_gpu_write_stats(hd_gpu *gpu, const char *path, hd_error *error);
/* Simulates until all launched kernels have ended. */
bool hd_gpu_wait(hd_gpu *gpu, hd_error *error);
/* Core cycles simulated so far. */
uint64_t hd_gpu_cycles(const hd_gpu *gpu);
/* A counter summed over its instances, such as "l2.hits". */
bool hd_gpu_counter(hd_gpu *gpu, const char *name, uint64_t *value, hd_error *error);
/* Ends the run and completes its files. hd_gpu_free does so too, but cannot report a failure. */
bool hd_gpu_finish(hd_gpu *gpu, hd_error *error);
void hd_gpu_free(hd_gpu *gpu);

/* New memory reads as zero. Reads and writes take no simulated time and wait for no kernel. */
bool hd_memory_allocate(hd_gpu *gpu, uint64_t size, hd_address *address, hd_error *error);
bool hd_memory_release(hd_gpu *gpu, hd_address address, hd_error *error);
bool hd_memory_write(hd_gpu *gpu, hd_address to, const void *from, size_t size, hd_error *error);
bool hd_memory_read(hd_gpu *gpu, void *to, hd_address from, size_t size, hd_error *error);

/* Loads PTX text; `name` stands for it in messages. The module lives as long as the GPU. */
hd_module *hd_module_load(hd_gpu *gpu, const char *name, const char *ptx, size_t size,
                          hd_error *error);
/* Queues a kernel behind earlier ones. `arguments[i]` points at the value of parameter i. */
bool hd_module_launch(hd_module *module, const char *kernel, hd_dim grid, hd_dim block,
                      uint32_t shared_bytes, const void *const *arguments, size_t argument_count,
                      hd_error *error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
