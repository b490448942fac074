/* What a reader accepts is also run, briefly and on a small GPU, since some faults show only then.
 */
#include "tests/fuzz/readers.h"

#include "base/bits.h"
#include "isa/trace/reader.h"
#include "platforms/config/config.h"
#include "platforms/config/file.h"
#include "platforms/cuda/fatbin.h"
#include "platforms/cuda/lost_text.h"
#include "platforms/launch/launch.h"
#include "platforms/launch/npy.h"
#include "platforms/replay/replay.h"

#include <ctype.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : broken(#condition, __LINE__))

static _Noreturn void broken(const char *condition, int line)
{
    fprintf(stderr, "%s:%d: %s is false\n", __FILE__, line, condition);
    abort();
}

static void write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wbe");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static hd_config *small_gpu(void)
{
    hd_error error;
    hd_config *config =
        hd_config_parse("small",
                        "{version: 1, base: tiny, gpu.clusters: 1, dram.size: 8MiB, "
                        "limits.max_cycles: 600, limits.max_instructions: 50000, "
                        "limits.max_kernels: 4}",
                        &error);
    REQUIRE(config);
    return config;
}

/* The inputs that name files must not reach those outside the current folder. */
static bool stays_here(const char *bytes, size_t size, hd_error *error)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == '\\' || (bytes[i] == '/' && !(i && isalnum((unsigned char)bytes[i - 1]))))
            return hd_fail(error, HD_ERROR_INPUT, "not tried: it may name another folder");
    return true;
}

/* ---- Device code */

static void ignore(void *context, uint64_t address, const void *data, size_t size)
{
    (void)context, (void)address, (void)data, (void)size;
}

/* Each argument of eight bytes is a buffer, and the others are zeros. */
static void launch(hd_gpu *gpu, const hd_kernel *kernel)
{
    static const uint8_t zeros[UINT16_MAX];
    hd_error error;
    hd_address buffer = 0;
    const void **arguments = (const void **)calloc(kernel->parameter_count + 1, sizeof *arguments);
    REQUIRE(arguments);
    for (size_t i = 0; i < kernel->parameter_count; i++)
        arguments[i] = kernel->parameters[i].size == sizeof buffer ? (const void *)&buffer : zeros;
    hd_launch_request request = {
        .kernel = kernel, .grid = {1, 1, 1}, .block = {64, 1, 1}, .arguments = arguments};
    if (hd_memory_allocate(gpu, 128 << 10, &buffer, &error))
        hd_stream_launch(gpu, 0, &request, &error);
    free((void *)arguments);
}

static void run_ptx(const char *bytes, size_t size)
{
    hd_error error;
    hd_config *config = small_gpu();
    hd_gpu *gpu = hd_gpu_new(config, HD_GPU_FUNCTIONAL, &error);
    REQUIRE(gpu);
    hd_module *module = hd_module_load(gpu, "input.ptx", bytes, size, &error);
    hd_ptx *ptx = module ? hd_module_ptx(module) : NULL;
    for (size_t i = 0; ptx && i < hd_ptx_kernel_count(ptx); i++)
        launch(gpu, hd_ptx_kernel(ptx, hd_ptx_kernel_name(ptx, i), &error));
    hd_gpu_wait(gpu, &error);
    hd_gpu_free(gpu);
    hd_config_free(config);
}

static bool read_ptx(const char *bytes, size_t size, hd_error *error)
{
    hd_ptx *ptx = hd_ptx_parse("input.ptx", bytes, size, error);
    bool ok = ptx && hd_ptx_place(ptx, HD_HEAP_BASE, ignore, NULL, error);
    for (size_t i = 0; ok && i < hd_ptx_kernel_count(ptx); i++)
        ok = hd_ptx_kernel(ptx, hd_ptx_kernel_name(ptx, i), error);
    if (ok && hd_ptx_kernel_count(ptx))
        run_ptx(bytes, size);
    hd_ptx_free(ptx);
    return ok;
}

static bool read_fatbin(const char *bytes, size_t size, hd_error *error)
{
    char *text = hd_fatbin_ptx(bytes, size, 80, error);
    bool ok = text;
    if (ok)
        REQUIRE(hd_line_of_lost_text(text) <= strlen(text) + 1);
    free(text);
    return ok;
}

/* ---- Launch files and traces */

typedef bool front_end(const char *path, hd_config *config, const hd_run_options *options,
                       int *status, hd_error *error);

static bool run_file(front_end *run, const char *path, unsigned flags, hd_error *error)
{
    hd_config *config = small_gpu();
    int status = 0;
    bool ok = run(path, config, &(hd_run_options){.flags = flags}, &status, error);
    hd_config_free(config);
    return ok;
}

static bool read_launch_file(const char *bytes, size_t size, hd_error *error)
{
    return stays_here(bytes, size, error) &&
           run_file(hd_launch_file_run, "input.yaml", HD_GPU_FUNCTIONAL, error);
}

static bool read_npy(const char *bytes, size_t size, hd_error *error)
{
    hd_npy array;
    char *terminated = calloc(size + 1, 1);
    REQUIRE(terminated);
    bool ok = hd_npy_parse(memcpy(terminated, bytes, size), size, &array, error);
    if (ok)
        REQUIRE(array.count <=
                (size - (size_t)((const char *)array.data - terminated)) / array.type->size);
    free(terminated);
    return ok;
}

static bool read_blocks(hd_trace_reader *reader, hd_error *error)
{
    hd_recorded_block block;
    for (uint64_t i = 0; i == 0 || reader->lines; i++) {
        if (!hd_trace_take_block(reader, i, &block)) {
            *error = reader->failure;
            return false;
        }
        for (size_t warp = 0; warp < reader->warps; warp++)
            hd_tape_free(&block.tapes[warp], &reader->spool);
    }
    return true;
}

static bool read_trace(const char *bytes, size_t size, hd_error *error)
{
    (void)bytes, (void)size;
    hd_trace *trace = hd_trace_new("input.traceg", error);
    bool ok = trace && read_blocks((hd_trace_reader *)trace, error);
    hd_trace_free(trace);
    return ok && run_file(hd_replay_run, "one.g", 0, error);
}

static bool read_list(const char *bytes, size_t size, hd_error *error)
{
    return stays_here(bytes, size, error) && run_file(hd_replay_run, "input.g", 0, error);
}

/* ---- Configurations */

/* Whatever is accepted must come back the same from the file that a run records. */
static bool read_config_file(const char *path, hd_error *error)
{
    hd_config *config = hd_config_new(path, error);
    bool ok = config && hd_catalog_check(config, error);
    if (ok) {
        char *text = hd_config_yaml(config);
        hd_config *again = hd_config_parse("again", text, error);
        REQUIRE(again);
        for (size_t i = 0; i < hd_catalog_count(); i++) {
            hd_param_group group = hd_catalog_group(i);
            REQUIRE(memcmp(hd_config_group(config, group.name), hd_config_group(again, group.name),
                           group.params->count * sizeof(uint64_t)) == 0);
        }
        hd_config_free(again);
        free(text);
    }
    hd_config_free(config);
    return ok;
}

static bool read_config(const char *bytes, size_t size, hd_error *error)
{
    return stays_here(bytes, size, error) && read_config_file("input.yaml", error);
}

static bool read_gpgpusim(const char *bytes, size_t size, hd_error *error)
{
    return stays_here(bytes, size, error) && read_config_file("input.config", error);
}

const fuzz_reader fuzz_readers[] = {
    {"ptx", read_ptx, NULL},
    {"fatbin", read_fatbin, NULL},
    {"launch", read_launch_file, "input.yaml"},
    {"npy", read_npy, NULL},
    {"trace", read_trace, "input.traceg"},
    {"list", read_list, "input.g"},
    {"config", read_config, "input.yaml"},
    {"gpgpusim", read_gpgpusim, "input.config"},
    {0},
};

void fuzz_set_up(void)
{
    glob_t found;
    REQUIRE(glob(HD_SOURCE_DIR "/tests/fuzz/seeds/{ptx,npy,trace}/*", GLOB_BRACE, NULL, &found) ==
            0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        hd_error error;
        size_t size = 0;
        char *bytes = hd_file_read(found.gl_pathv[i], 1, &size, &error);
        REQUIRE(bytes);
        write_file(strrchr(found.gl_pathv[i], '/') + 1, bytes, size);
        free(bytes);
    }
    globfree(&found);
    write_file("one.g", "input.traceg", strlen("input.traceg"));
}

bool fuzz_feed(const fuzz_reader *reader, const void *data, size_t size, hd_error *error)
{
    error->status = HD_OK;
    error->message[0] = '\0';
    if (reader->file)
        write_file(reader->file, data, size);
    bool ok = reader->read(data, size, error);
    REQUIRE(ok || (error->status != HD_OK && error->message[0]));
    return ok;
}
