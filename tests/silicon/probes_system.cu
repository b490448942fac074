// The core clock under load, the cost of launching kernels and blocks, and copies.
#include "probes.h"

__global__ void empty()
{
}

static double kernels_microseconds(int kernels, int blocks, int threads, size_t shared = 0)
{
    return microseconds([&] {
        for (int i = 0; i < kernels; i++)
            empty<<<blocks, threads, shared>>>();
    });
}

// Turns this run's microseconds into cycles, whatever the card's governor chose.
static double core_megahertz()
{
    const unsigned cycles = full ? 10000000 : 20000;
    double once = microseconds([&] { spin<<<1, 1>>>(cycles); });
    return cycles / (microseconds([&] { spin<<<1, 1>>>(2 * cycles); }) - once);
}

static double blocks_per_microsecond(int threads, size_t shared)
{
    const int blocks = full ? 200000 : 1000;
    double once = kernels_microseconds(1, blocks, threads, shared);
    return blocks / (kernels_microseconds(1, 2 * blocks, threads, shared) - once);
}

static void probe_launches()
{
    report("launch.events_alone", 0, "us", [] { return kernels_microseconds(0, 1, 1); });
    for (int blocks : {1, 128, 1024})
        report("launch.kernel_between_events_by_blocks", blocks, "us",
               [&] { return kernels_microseconds(1, blocks, 256); });
    report("launch.kernel_back_to_back", 1, "us", [] {
        const int kernels = full ? 50 : 2;
        double once = kernels_microseconds(kernels, 1, 32);
        return (kernels_microseconds(2 * kernels, 1, 32) - once) / kernels;
    });
    for (int threads : {32, 128, 256, 512, 1024})
        report("launch.block_rate_by_threads", threads, "blocks/us",
               [&] { return blocks_per_microsecond(threads, 0); });
    report("launch.block_rate_by_shared_bytes", 48 * KiB, "blocks/us",
           [] { return blocks_per_microsecond(32, 48 * KiB); });
}

static void probe_copies()
{
    const size_t largest = full ? 256 * MiB : MiB;
    char *device = device_alloc<char>(2 * largest), *pinned;
    CHECK(cudaMallocHost(&pinned, largest));
    auto by_bytes = [&](const char *name, auto queue) {
        for (size_t bytes : {size_t{4}, 4 * KiB, 64 * KiB, MiB, 16 * MiB, 256 * MiB})
            if (bytes <= largest)
                report(name, bytes, "us",
                       [&] { return microseconds([&] { CHECK(queue(bytes)); }); });
    };
    auto copy = [](void *to, void *from) {
        return [=](size_t bytes) { return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault); };
    };
    by_bytes("copy.to_device_by_bytes", copy(device, pinned));
    by_bytes("copy.to_host_by_bytes", copy(pinned, device));
    by_bytes("copy.within_device_by_bytes", copy(device + largest, device));
    by_bytes("copy.memset_by_bytes",
             [&](size_t bytes) { return cudaMemsetAsync(device, 1, bytes); });
}

int main(int argc, char **argv)
{
    start_probes(argc, argv);
    report("clock.core", 0, "MHz", core_megahertz);
    probe_launches();
    probe_copies();
}
