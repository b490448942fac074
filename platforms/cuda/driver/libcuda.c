/* All of libcuda.so.1: a forwarder for each entry point, and cuGetProcAddress to find them. */
#include "base/bits.h"
#include "platforms/cuda/driver/bridge.h"

#include <pthread.h>
#include <stdlib.h>

/* Not from cuda.h, whose prototypes and renaming macros would clash with the forwarders. */
enum { SUCCESS = 0, INVALID_VALUE = 1, NOT_INITIALIZED = 3, NOT_FOUND = 500 };
enum { FOUND, SYMBOL_NOT_FOUND, VERSION_NOT_SUFFICIENT };
enum { PER_THREAD_DEFAULT_STREAM = 2 };

#define EXPORTED __attribute__((visibility("default")))

/* ---- Finding the runtime */

static const hd_driver_bridge *runtime;

static const hd_driver_bridge *bridge_of(const char *file, int flags)
{
    void *library = hd_driver_open_beside(file, RTLD_LAZY | flags);
    const hd_driver_bridge *(*bridge)(void) = library ? dlsym(library, "__cudaHeddleDriver") : NULL;
    return bridge ? bridge() : NULL;
}

/* A program with a static runtime has both libraries loaded, and uses one. */
static void find_runtime(void)
{
    const hd_driver_bridge *older = bridge_of("libcudart.so.12", RTLD_NOLOAD);
    if (older && (older->in_use() || !bridge_of("libcudart.so.13", RTLD_NOLOAD)))
        runtime = older;
    else
        runtime = bridge_of("libcudart.so.13", 0);
    if (!runtime)
        (void)fprintf(stderr, "heddle: libcuda.so.1 needs Heddle's libcudart beside it: %s\n",
                      dlerror());
}

__attribute__((noinline)) static int forward(HD_DRIVER_PARAMETERS, const hd_driver_request *request)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_runtime);
    return runtime ? runtime->call(request, HD_DRIVER_ARGUMENTS) : NOT_INITIALIZED;
}

/* ---- The forwarders */

#define FORWARDER(exported, symbol, per_thread)                                             \
    EXPORTED hd_driver_function exported;                                                   \
    int exported(HD_DRIVER_PARAMETERS)                                                      \
    {                                                                                       \
        static const hd_driver_request request = {HD_DRIVER_##symbol, per_thread, #symbol}; \
        return forward(HD_DRIVER_ARGUMENTS, &request);                                      \
    }
#define FORWARDER_NONE(symbol)
#define FORWARDER_PTSZ(symbol) FORWARDER(symbol##_ptsz, symbol, true)
#define FORWARDER_PTDS(symbol) FORWARDER(symbol##_ptds, symbol, true)

#define ENTRY(symbol, since, variant, needs, function) \
    FORWARDER(symbol, symbol, false) FORWARDER_##variant(symbol)
#include "platforms/cuda/driver/entry_points.h"

/* ---- cuGetProcAddress */

EXPORTED int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags);
EXPORTED int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                                 int *outcome);

typedef struct {
    const char *symbol;
    int since;
    void *legacy, *per_thread;
} revision;

#define PER_THREAD_NONE(symbol) symbol
#define PER_THREAD_PTSZ(symbol) symbol##_ptsz
#define PER_THREAD_PTDS(symbol) symbol##_ptds

static const revision revisions[] = {
    {"cuGetProcAddress", 11030, cuGetProcAddress, cuGetProcAddress},
    {"cuGetProcAddress_v2", 12000, cuGetProcAddress_v2, cuGetProcAddress_v2},
#define ENTRY(symbol, since, variant, needs, function) \
    {#symbol, since, symbol, PER_THREAD_##variant(symbol)},
#include "platforms/cuda/driver/entry_points.h"
};

/* Whether the symbol is `name`, or `name` with a suffix such as _v2. */
static bool is_revision_of(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    return strncmp(symbol, name, length) == 0 && (!symbol[length] || symbol[length] == '_');
}

/* The newest revision that CUDA `version` had. */
static int find_revision(const char *name, int version, const revision **found)
{
    int outcome = SYMBOL_NOT_FOUND;
    *found = NULL;
    for (const revision *each = revisions; each < revisions + HD_COUNT(revisions); each++) {
        if (!is_revision_of(each->symbol, name))
            continue;
        outcome = VERSION_NOT_SUFFICIENT;
        if (each->since <= version && (!*found || each->since > (*found)->since))
            *found = each;
    }
    return *found ? FOUND : outcome;
}

/* As documented, a name that is not found is no error: the caller gets NULL and the reason. */
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags,
                        int *outcome)
{
    if (!name || !function || flags > PER_THREAD_DEFAULT_STREAM)
        return INVALID_VALUE;
    *function = NULL;
    if (version > HD_DRIVER_VERSION)
        return INVALID_VALUE;
    const revision *found;
    int reason = find_revision(name, version, &found);
    if (found)
        *function = flags == PER_THREAD_DEFAULT_STREAM ? found->per_thread : found->legacy;
    if (outcome)
        *outcome = reason;
    return SUCCESS;
}

int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags)
{
    int result = cuGetProcAddress_v2(name, function, version, flags, NULL);
    return result == SUCCESS && !*function ? NOT_FOUND : result;
}
