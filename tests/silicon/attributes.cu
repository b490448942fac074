// Prints every device attribute by its number in cudaDeviceAttr, then the limits and versions.
// With --header, prints only the lines that begin each data file.
#include "device.h"

#include <cstring>

#define PRINT_LIMIT(name) print_limit(#name, name)

static void print_limit(const char *name, cudaLimit limit)
{
    size_t value;
    if (cudaDeviceGetLimit(&value, limit) == cudaSuccess)
        std::printf("%s,%zu\n", name, value);
}

int main(int argc, char **argv)
{
    int devices = 0;
    if (cudaError_t status = cudaGetDeviceCount(&devices))
        die("no usable GPU: %s", cudaGetErrorString(status));
    write_header(stdout);
    if (argc > 1 && !std::strcmp(argv[1], "--header"))
        return 0;

    std::printf("attribute,value\n");
    for (int which = 1; which < cudaDevAttrMax; which++) {
        // These say where the card is plugged in, and nothing about the card.
        if (which == cudaDevAttrPciBusId || which == cudaDevAttrPciDeviceId)
            continue;
        int value;
        if (cudaDeviceGetAttribute(&value, (cudaDeviceAttr)which, 0) == cudaSuccess)
            std::printf("%d,%d\n", which, value);
    }
    PRINT_LIMIT(cudaLimitStackSize);
    PRINT_LIMIT(cudaLimitPrintfFifoSize);
    PRINT_LIMIT(cudaLimitMallocHeapSize);
    PRINT_LIMIT(cudaLimitDevRuntimePendingLaunchCount);
    PRINT_LIMIT(cudaLimitMaxL2FetchGranularity);
    PRINT_LIMIT(cudaLimitPersistingL2CacheSize);

    size_t available, total;
    int least, greatest;
    CHECK(cudaMemGetInfo(&available, &total));
    CHECK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    std::printf("totalGlobalMem,%zu\n", total);
    std::printf("leastStreamPriority,%d\ngreatestStreamPriority,%d\n", least, greatest);
}
