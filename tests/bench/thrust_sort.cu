// Sorts random 32-bit keys with Thrust, which uses a radix sort.
#include "../workloads/check.h"

#include <algorithm>
#include <thrust/execution_policy.h>
#include <thrust/sort.h>

int main(int argc, char **argv)
{
    std::vector<uint32_t> keys(size_t{1 << 18} * start("thrust_sort", argc, argv));
    Rng rng(14);
    for (uint32_t &key : keys)
        key = rng.next();

    uint32_t *d_keys = to_device(keys);
    thrust::sort(thrust::device, d_keys, d_keys + keys.size());
    const std::vector<uint32_t> got = to_host(d_keys, keys.size());

    // Sorting here too would be a good part of the time measured; a sum of hashes tells as much.
    auto digest = [](const std::vector<uint32_t> &values) {
        uint64_t sum = 0;
        for (uint64_t value : values)
            sum += Rng(value * value + value).next();
        return sum;
    };
    if (!std::is_sorted(got.begin(), got.end()))
        fail("the keys are out of order");
    if (digest(got) != digest(keys))
        fail("the keys are not those that went in");
    return pass();
}
