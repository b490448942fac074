/* The entry points that nvcc's start-up code calls, and loading what they register. */
#include "platforms/cuda/binaries.h"

#include "platforms/cuda/device_code.h"
#include "platforms/cuda/fatbin.h"
#include "platforms/cuda/host_memory.h"
#include "platforms/cuda/lost_text.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct symbol {
    hd_range host;
    struct symbol *next; /* of the same binary */
    hd_cuda_binary *binary;
    const char *name;
    bool is_function;
    hd_cuda_function function[HD_MAX_DEVICES];
} symbol;

struct hd_cuda_binary {
    hd_cuda_binary *next;
    const void *wrapper;
    char *text;      /* in its place, PTX that the program loads while it runs */
    unsigned number; /* in order of registration, from 1 */
    symbol *symbols;
    size_t objects_without_ptx;
    HD_LIST(char *) managed_names;     /* found in `text` */
    hd_module *module[HD_MAX_DEVICES]; /* NULL until first used on that device */
    hd_error *failure; /* why it cannot be loaded, kept so that each launch does not try again */
};

/* ---- Registration. It cannot report failure: what was not registered is not found later. */

HD_CUDA_EXPORT(void **, __cudaRegisterFatBinary, (void *wrapper))
{
    HD_CUDA_LOCK(cuda);
    hd_cuda_binary *binary = malloc(sizeof *binary);
    if (binary) {
        *binary = (hd_cuda_binary){.next = cuda->process->binaries,
                                   .wrapper = wrapper,
                                   .number = ++cuda->process->binaries_registered};
        cuda->process->binaries = binary;
    }
    return (void **)binary;
}

HD_CUDA_EXPORT(void, __cudaRegisterFatBinaryEnd, (void **handle))
{
    (void)handle; /* loading waits for the first use */
}

static void add_symbol(void **handle, const void *host, const char *name, bool is_function)
{
    HD_CUDA_LOCK(cuda);
    hd_cuda_binary *binary = (hd_cuda_binary *)handle;
    /* Each source file that instantiates a template registers it, and any copy will do. */
    if (!binary || hd_table_find(&cuda->process->symbols, host))
        return;
    symbol *added =
        hd_table_add(&cuda->process->symbols, (hd_range){(uintptr_t)host, 1}, sizeof *added);
    if (!added)
        return;
    *added = (symbol){added->host, binary->symbols, binary, name, is_function, {{0}}};
    binary->symbols = added;
}

/* These two take more arguments, which say nothing that the PTX does not. */
HD_CUDA_EXPORT(void, __cudaRegisterFunction,
               (void **handle, const void *host, const void *unused, const char *name))
{
    (void)unused;
    add_symbol(handle, host, name, true);
}

HD_CUDA_EXPORT(void, __cudaRegisterVar,
               (void **handle, const void *host, const void *unused, const char *name))
{
    (void)unused;
    add_symbol(handle, host, name, false);
}

/* The host reaches the variable through `pointer`, and names it to CUDA by its address. */
HD_CUDA_EXPORT(void, __cudaRegisterManagedVar,
               (void **handle, void **pointer, const void *unused, const char *name, int is_extern,
                size_t size))
{
    (void)unused;
    (void)is_extern;
    HD_CUDA_LOCK(cuda);
    const hd_cuda_host_block *block =
        *pointer ? NULL : hd_cuda_new_host_block(cuda, hd_max(size, 1), HD_CUDA_VARIABLE);
    if (!block)
        return;
    *pointer = hd_cuda_pointer(block->range.start);
    add_symbol(handle, *pointer, name, false);
}

/* At exit, or when a shared library is closed. Kernels in flight belong to the GPU, and go on. */
HD_CUDA_EXPORT(void, __cudaUnregisterFatBinary, (void **handle))
{
    HD_CUDA_LOCK(cuda);
    hd_cuda_binary **link = &cuda->process->binaries;
    while (*link && *link != (hd_cuda_binary *)handle)
        link = &(*link)->next;
    hd_cuda_binary *binary = *link;
    if (!binary)
        return;
    *link = binary->next;
    for (symbol *each = binary->symbols, *next; each; each = next) {
        next = each->next;
        hd_table_remove(&cuda->process->symbols, each);
    }
    free(binary->failure);
    free(binary->text);
    for (size_t i = 0; i < binary->managed_names.count; i++)
        free(binary->managed_names.items[i]);
    free(binary->managed_names.items);
    free(binary);
}

/* Loading a module afresh is what gives its variables their first values again. */
void hd_cuda_reset_binaries(hd_cuda *cuda)
{
    for (hd_cuda_binary *binary = cuda->process->binaries; binary; binary = binary->next) {
        binary->module[cuda->ordinal] = NULL;
        for (symbol *each = binary->symbols; each; each = each->next)
            each->function[cuda->ordinal] = (hd_cuda_function){0};
    }
}

/* ---- Loading */

static void warn_of_lost_text(hd_cuda *cuda, const char *name, const char *text)
{
    const size_t line = hd_line_of_lost_text(text);
    if (!line)
        return;
    char warning[NAME_MAX + 256];
    (void)snprintf(warning, sizeof warning,
                   "%s:%zu: nvcc seems to have removed inline assembly that was a comment. If that "
                   "held an sst between CPTX_BEGIN and CPTX_END, the results are wrong: build with "
                   "-lineinfo, and an -arch=sm_... target or none",
                   name, line);
    hd_run_warn(cuda->run, warning);
}

static bool bind_managed_variables(hd_cuda *cuda, const hd_cuda_binary *binary, hd_module *module,
                                   hd_error *error)
{
    for (const symbol *each = binary->symbols; each; each = each->next) {
        hd_cuda_host_block *block =
            hd_cuda_host_block_at(cuda, hd_cuda_pointer(each->host.start), HD_CUDA_VARIABLE);
        if (block && !hd_cuda_bind_variable(cuda, module, each->name, block, error))
            return false;
    }
    return true;
}

static bool load(hd_cuda *cuda, hd_cuda_binary *binary, hd_error *error)
{
    const char *file = hd_device_code_file(binary->wrapper);
    char *text = binary->text ? binary->text
                              : hd_device_code_ptx(cuda, binary->wrapper,
                                                   &binary->objects_without_ptx, error);
    if (!text) {
        hd_error_prepend(error, "%s: ", file);
        return false;
    }
    char name[NAME_MAX + 1];
    (void)snprintf(name, sizeof name, "%.200s.%u.ptx", file, binary->number);
    hd_cuda_save_ptx(cuda, name, text);
    if (!binary->text) /* which nvcc has not stripped */
        warn_of_lost_text(cuda, name, text);
    hd_module *module = hd_module_load(cuda->gpu, name, text, strlen(text), error);
    if (text != binary->text)
        free(text);
    if (module && !binary->text)
        hd_device_code_describe(cuda, binary->wrapper, hd_module_ptx(module));
    if (module && bind_managed_variables(cuda, binary, module, error))
        binary->module[cuda->ordinal] = module;
    return binary->module[cuda->ordinal] != NULL;
}

static cudaError_t refuse_code(hd_cuda *cuda, const hd_error *error)
{
    switch (error->status) {
    case HD_ERROR_NOT_FOUND:
        return hd_cuda_refuse(cuda, cudaErrorNoKernelImageForDevice, error);
    case HD_ERROR_INPUT:
        return hd_cuda_refuse(cuda, cudaErrorInvalidPtx, error);
    default:
        return hd_cuda_failed(cuda, error);
    }
}

static cudaError_t ensure_loaded(hd_cuda *cuda, hd_cuda_binary *binary)
{
    if (binary->module[cuda->ordinal])
        return cudaSuccess;
    if (binary->failure)
        return refuse_code(cuda, binary->failure);
    hd_error error;
    if (load(cuda, binary, &error))
        return cudaSuccess;
    if (error.status != HD_ERROR_NO_MEMORY) {
        binary->failure = malloc(sizeof error);
        if (binary->failure)
            *binary->failure = error;
    }
    return refuse_code(cuda, &error);
}

/* Called before the host first touches a __managed__ variable. */
HD_CUDA_EXPORT(char, __cudaInitModule, (void **handle))
{
    HD_CUDA_LOCK(cuda);
    return (char)(handle && hd_cuda_admit(cuda, false) == cudaSuccess &&
                  ensure_loaded(cuda, (hd_cuda_binary *)handle) == cudaSuccess);
}

/* ---- Binaries that the program loads itself */

hd_cuda_binary *hd_cuda_add_binary(char *text)
{
    hd_cuda_binary *binary = (hd_cuda_binary *)__cudaRegisterFatBinary(NULL);
    if (binary)
        binary->text = text;
    else
        free(text);
    return binary;
}

void hd_cuda_add_function(hd_cuda_binary *binary, const void *handle, const char *name)
{
    add_symbol((void **)binary, handle, name, true);
}

void hd_cuda_remove_binary(hd_cuda_binary *binary)
{
    __cudaUnregisterFatBinary((void **)binary);
}

/* Gives the name that the declaration at `rest` goes on to declare, to be freed. */
static char *declared_name(const char *rest)
{
    const char *end = rest + strcspn(rest, "[=;");
    while (end > rest && isspace((unsigned char)end[-1]))
        end--;
    const char *start = end;
    while (start > rest && !isspace((unsigned char)start[-1]))
        start--;
    return strndup(start, (size_t)(end - start));
}

/* Does what nvcc's start-up code would have done, once loading has told the variables' sizes. */
static bool register_managed_variables(hd_cuda *cuda, hd_cuda_binary *binary, hd_error *error)
{
    hd_module *module = binary->module[cuda->ordinal];
    for (const char *at = binary->text; (at = strstr(at, ".managed")); at++) {
        char *name = declared_name(at);
        if (!name || !hd_list_push(&binary->managed_names, name)) {
            free(name);
            return hd_fail_no_memory(error);
        }
        hd_range variable;
        void *pointer = NULL;
        if (hd_ptx_variable(hd_module_ptx(module), name, &variable, error))
            __cudaRegisterManagedVar((void **)binary, &pointer, NULL, name, 0, variable.size);
    }
    return bind_managed_variables(cuda, binary, module, error);
}

cudaError_t hd_cuda_load_binary(hd_cuda *cuda, hd_cuda_binary *binary, hd_ptx **ptx,
                                hd_error *error)
{
    cudaError_t status = ensure_loaded(cuda, binary);
    if (status == cudaSuccess && !binary->managed_names.count &&
        !register_managed_variables(cuda, binary, error))
        return hd_cuda_failed(cuda, error);
    if (status == cudaSuccess)
        *ptx = hd_module_ptx(binary->module[cuda->ordinal]);
    else if (binary->failure)
        *error = *binary->failure;
    else
        (void)hd_fail_no_memory(error);
    return status;
}

/* ---- Finding symbols */

bool hd_cuda_is_function(const hd_cuda *cuda, const void *host)
{
    const symbol *found = hd_table_find(&cuda->process->symbols, host);
    return found && found->is_function;
}

enum { HOPPER = 90 };
#define HOPPER_REMEDY                                                                             \
    "Thrust, CUB, libcu++ and Triton use Hopper's engines only from sm_90 on: build with "        \
    "-arch=sm_80, which runs on every preset. If the binary holds older PTX too, or the program " \
    "compiles for the device that it finds, add --set gpu.compute_capability=80"

cudaError_t hd_cuda_find_function(hd_cuda *cuda, const void *host, hd_cuda_function **function)
{
    HD_CUDA_REQUIRE(hd_cuda_is_function(cuda, host), cudaErrorInvalidDeviceFunction);
    symbol *found = hd_table_find(&cuda->process->symbols, host);
    *function = &found->function[cuda->ordinal];
    if ((*function)->kernel)
        return cudaSuccess;
    HD_CUDA_TRY(ensure_loaded(cuda, found->binary));
    hd_error error;
    (*function)->kernel =
        hd_ptx_kernel(hd_module_ptx(found->binary->module[cuda->ordinal]), found->name, &error);
    (*function)->carveout = cudaSharedmemCarveoutDefault;
    if ((*function)->kernel)
        return cudaSuccess;
    if (found->binary->objects_without_ptx)
        hd_error_prepend(&error, "%zu of the linked objects hold no PTX. " HD_FATBIN_REMEDY ".\n",
                         found->binary->objects_without_ptx);
    if (error.status == HD_ERROR_UNSUPPORTED &&
        hd_ptx_target(hd_module_ptx(found->binary->module[cuda->ordinal])) >= HOPPER)
        hd_error_append(&error, ". " HOPPER_REMEDY);
    return refuse_code(cuda, &error);
}

cudaError_t hd_cuda_find_variable(hd_cuda *cuda, const void *host, hd_range *variable)
{
    const symbol *found = hd_table_find(&cuda->process->symbols, host);
    HD_CUDA_REQUIRE(found && !found->is_function, cudaErrorInvalidSymbol);
    HD_CUDA_TRY(ensure_loaded(cuda, found->binary));
    hd_error error;
    if (!hd_ptx_variable(hd_module_ptx(found->binary->module[cuda->ordinal]), found->name, variable,
                         &error))
        return hd_cuda_warn(cuda, cudaErrorInvalidSymbol, "%s", error.message);
    return cudaSuccess;
}
