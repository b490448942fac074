/* Where each driver call enters the runtime library, and what is done around all of them. */
#include "platforms/cuda/driver/bridge.h"
#include "platforms/cuda/driver/driver.h"

static bool in_use(void)
{
    HD_CUDA_LOCK(cuda);
    return cuda->run || cuda->process->binaries;
}

static cudaError_t check(hd_driver_precondition needs)
{
    HD_CUDA_LOCK(cuda);
    HD_CUDA_REQUIRE(needs == HD_NEEDS_NOTHING || cuda->run, cudaErrorInitializationError);
    if (needs == HD_NEEDS_CONTEXT && hd_driver_current_device() < 0)
        return hd_cuda_warn(cuda, cudaErrorDeviceUninitialized,
                            "%s needs a current context: see cuCtxSetCurrent",
                            hd_cuda_this_thread()->driver_call);
    return cudaSuccess;
}

/* A call may turn to another device as it likes; it leaves the runtime's last error alone. */
static int call(const hd_driver_request *request, HD_DRIVER_PARAMETERS)
{
    hd_driver_follow_runtime();
    hd_cuda_thread *thread = hd_cuda_this_thread();
    const cudaError_t last_error = thread->last_error;
    const int device = thread->device;
    const char *const outer_call = thread->driver_call; /* from which a callback makes this one */
    thread->driver_call = request->name;
    thread->in_per_thread_call = request->per_thread;

    hd_driver_function *serve = hd_driver_handlers[request->entry_point].serve;
    cudaError_t status = serve ? check(hd_driver_handlers[request->entry_point].needs)
                               : hd_cuda_unsupported(request->name);
    if (serve && status == cudaSuccess)
        status = (cudaError_t)serve(HD_DRIVER_ARGUMENTS);

    const int current = hd_driver_current_device();
    thread->device = current < 0 ? device : current;
    thread->in_per_thread_call = false;
    thread->driver_call = outer_call;
    thread->last_error = last_error;
    return (int)hd_driver_result(status);
}

HD_CUDA_EXPORT(const hd_driver_bridge *, __cudaHeddleDriver, (void))
{
    static const hd_driver_bridge bridge = {in_use, call};
    return &bridge;
}

/* NVIDIA's runtime asks for these undocumented tables as it starts, and can do nothing without. */
HD_DRIVER_CALL(cuGetExportTable, (const void **table))
{
    HD_CUDA_ENTER_QUERY(cuda);
    if (table)
        *table = NULL;
    hd_error error;
    hd_error_set(&error, HD_ERROR_UNSUPPORTED,
                 "the program uses cuGetExportTable, which is undocumented. The caller is a closed "
                 "library such as cuBLAS, or a static copy of NVIDIA's runtime that Heddle could "
                 "not replace: build that code with `-cudart shared`; for Python see "
                 "docs/python.md");
    return hd_cuda_refuse(cuda, cudaErrorNotSupported, &error);
}

/* ---- The runtime's way to the driver's entry points */

static cudaError_t find_entry_point(const char *name, void **function, unsigned version,
                                    unsigned long long flags, int *outcome)
{
    void *driver = hd_driver_open_beside("libcuda.so.1", RTLD_LAZY);
    HD_CUDA_REQUIRE(driver, cudaErrorInsufficientDriver);
    int (*find)(const char *, void **, unsigned, uint64_t, int *) =
        dlsym(driver, "cuGetProcAddress_v2");
    HD_CUDA_REQUIRE(find(name, function, version, flags, outcome) == 0, cudaErrorInvalidValue);
    return cudaSuccess;
}

#define ENTRY_POINT_FINDERS(suffix, default_flags)                                                \
    HD_DRIVER_CALL(find_by_version##suffix, (const char *name, void **function, unsigned version, \
                                             unsigned long long flags, int *outcome))             \
    {                                                                                             \
        return find_entry_point(name, function, version, flags ? flags : (default_flags),         \
                                outcome);                                                         \
    }                                                                                             \
    HD_DRIVER_CALL(find##suffix,                                                                  \
                   (const char *name, void **function, unsigned long long flags, int *outcome))   \
    {                                                                                             \
        int version = 0;                                                                          \
        HD_CUDA_TRY(cudaRuntimeGetVersion(&version));                                             \
        return hd_find_by_version##suffix(name, function, (unsigned)version, flags, outcome);     \
    }

ENTRY_POINT_FINDERS(, cudaEnableLegacyStream)
ENTRY_POINT_FINDERS(_ptsz, cudaEnablePerThreadDefaultStream)
HD_DRIVER_EXPORT_AS(find, cudaGetDriverEntryPoint)
HD_DRIVER_EXPORT_AS(find_ptsz, cudaGetDriverEntryPoint_ptsz)
HD_DRIVER_EXPORT_AS(find_by_version, cudaGetDriverEntryPointByVersion)
HD_DRIVER_EXPORT_AS(find_by_version_ptsz, cudaGetDriverEntryPointByVersion_ptsz)
