// Memory that the host and kernels both use, memory pools, and host threads.
#pragma once

#include "common.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <random>
#include <thread>

static cudaPointerAttributes attributes_of(const void *pointer)
{
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes;
}

// Kernels, copies, fills, callbacks and the host write the same buffers in a seeded order, and a
// model on the host does likewise. Together they are larger than the tiny GPU's L2.
CASE(every_kind_of_memory_stays_coherent)
{
    constexpr int KINDS = 4, WORDS = 20000, MOST = 5000;
    std::vector<int> registered(WORDS + 2, -1), model[KINDS], seen(WORDS);
    int *host[KINDS] = {managed(WORDS), nullptr, &registered[1], nullptr};
    OK(cudaMallocHost(&host[1], WORDS * sizeof(int)));
    OK(cudaHostRegister(host[2], WORDS * sizeof(int), cudaHostRegisterMapped));
    int *device[KINDS] = {host[0], host[1], nullptr, zeroed(WORDS)};
    OK(cudaHostGetDevicePointer(&device[2], host[2], 0));
    for (int kind = 0; kind < KINDS; kind++) {
        model[kind].assign(WORDS, 0);
        OK(cudaMemset(device[kind], 0, WORDS * sizeof(int)));
    }
    std::mt19937 random(6);
    cudaStream_t stream = new_stream();
    for (int step = 0; step < 120; step++) {
        int to = random() % KINDS, from = (to + 1 + random() % (KINDS - 1)) % KINDS;
        int count = 1 + random() % MOST, at = step % 3 ? 0 : random() % (WORDS - count);
        int *expected = &model[to][at];
        switch (random() % (host[to] ? 5 : 3)) {
        case 0:
            add<<<4, 128, 0, stream>>>(device[to] + at, device[from], count);
            for (int i = 0; i < count; i++)
                expected[i] = (unsigned)expected[i] + model[from][i];
            break;
        case 1:
            OK(cudaMemcpyAsync((host[to] ? host : device)[to] + at, device[from],
                               count * sizeof(int), cudaMemcpyDefault, stream));
            std::copy_n(model[from].begin(), count, expected);
            break;
        case 2:
            OK(cudaMemsetAsync(device[to] + at, step, count * sizeof(int), stream));
            std::memset(expected, step, count * sizeof(int));
            break;
        case 3:
            OK(cudaLaunchHostFunc(
                stream, [](void *word) { *(int *)word ^= 0x55; }, host[to] + at));
            *expected ^= 0x55;
            break;
        default:
            OK(cudaStreamSynchronize(stream));
            EXPECT(std::equal(model[to].begin(), model[to].end(), host[to]));
            for (int i = 0; i < count; i += 3)
                host[to][at + i] = expected[i] = random();
        }
    }
    for (int kind = 0; kind < KINDS; kind++) {
        OK(cudaMemcpy(seen.data(), device[kind], WORDS * sizeof(int), cudaMemcpyDefault));
        EXPECT(seen == model[kind]);
    }
    EXPECT(registered.front() == -1 && registered.back() == -1);
}

CASE(the_bytes_beside_registered_memory_are_left_alone)
{
    alignas(32) static int words[8];
    int *device, *flag = managed(2);
    OK(cudaHostRegister(&words[1], sizeof(int), cudaHostRegisterDefault));
    OK(cudaHostGetDevicePointer(&device, &words[1], 0));
    EXPECT(attributes_of(device).hostPointer == &words[1]);
    append<<<1, 1>>>(device, 4);
    OK(cudaMemcpy(&words[0], flag, sizeof(int), down));
    words[2] = 9;
    append<<<1, 1>>>(device, 2);
    *flag = 7;
    OK(cudaMemcpyAsync(&words[0], flag, sizeof(int), down, new_stream(cudaStreamNonBlocking)));
    OK(cudaHostUnregister(&words[1]));
    EXPECT(words[0] == 7 && words[1] == 42 && words[2] == 9);
    GIVES(cudaErrorInvalidValue, cudaHostGetDevicePointer(&device, &words[1], 0));
}

CASE(a_running_kernel_sees_what_the_host_writes_between_queries)
{
    int *words;
    OK(cudaHostAlloc(&words, 64 * sizeof(int), cudaHostAllocMapped));
    words[0] = words[32] = 0;
    wait_for<<<1, 1>>>(words, words + 32);
    for (int i = 0; i < 20; i++)
        GIVES(cudaErrorNotReady, cudaStreamQuery(0));
    words[0] = 5;
    OK(cudaDeviceSynchronize());
    EXPECT(words[32] == 5);
}

__managed__ int primes[3] = {2, 3, 5};

static __global__ void sum_primes()
{
    primes[0] += primes[1] + primes[2];
}

CASE(a_managed_variable_starts_with_its_value_and_is_a_symbol)
{
    EXPECT(primes[2] == 5 && attributes_of(primes).type == cudaMemoryTypeManaged);
    const int seven = 7;
    OK(cudaMemcpyToSymbol(primes, &seven, sizeof seven, sizeof(int)));
    sum_primes<<<1, 1>>>();
    OK(cudaDeviceSynchronize());
    EXPECT(primes[0] == 2 + 7 + 5);
    GIVES(cudaErrorInvalidValue, cudaFree(primes));
}

CASE(managed_memory_has_fixed_addresses_and_may_exceed_the_device)
{
    size_t total;
    char *huge;
    OK(cudaMemGetInfo(nullptr, &total));
    OK(cudaMallocManaged(&huge, 2 * total));
    EXPECT((uintptr_t)huge >> 40 == 0x21 && attribute(cudaDevAttrManagedMemory));
    int *last = (int *)(huge + 2 * total) - 1;
    *last = 1;
    append<<<1, 1>>>(last, 2);
    OK(cudaDeviceSynchronize());
    EXPECT(*last == 12);
    GIVES(cudaErrorInvalidValue, cudaFreeHost(huge));
    OK(cudaFree(huge));
    GIVES(cudaErrorInvalidValue, cudaFree(huge));
}

CASE(advice_is_read_back_where_it_holds_for_every_page)
{
    constexpr size_t PAGE = 4096;
    char *memory = (char *)managed(PAGE);
    auto ask = [&](cudaMemRangeAttribute which, size_t pages) {
        int value;
        OK(cudaMemRangeGetAttribute(&value, sizeof value, which, memory, pages * PAGE));
        return value;
    };
#if CUDART_VERSION < 13000
    const int gpu = 0;
    OK(cudaMemPrefetchAsync(memory, PAGE, cudaCpuDeviceId));
#else
    const cudaMemLocation gpu = {cudaMemLocationTypeDevice, 0};
    OK(cudaMemPrefetchAsync(memory, PAGE, {cudaMemLocationTypeHost, 0}, 0));
#endif
    OK(cudaMemAdvise(memory, 2 * PAGE, cudaMemAdviseSetReadMostly, gpu));
    OK(cudaMemAdvise(memory, 3 * PAGE, cudaMemAdviseSetAccessedBy, gpu));
    EXPECT(ask(cudaMemRangeAttributeLastPrefetchLocation, 1) == cudaCpuDeviceId);
    EXPECT(ask(cudaMemRangeAttributeLastPrefetchLocation, 2) == cudaInvalidDeviceId);
    EXPECT(ask(cudaMemRangeAttributeReadMostly, 2) && !ask(cudaMemRangeAttributeReadMostly, 3));
    EXPECT(ask(cudaMemRangeAttributeAccessedBy, 3) == 0);
    EXPECT(ask(cudaMemRangeAttributeAccessedBy, 4) == cudaInvalidDeviceId);
    GIVES(cudaErrorInvalidValue, cudaMemAdvise(zeroed(), 4, cudaMemAdviseSetReadMostly, gpu));
    OK(cudaStreamAttachMemAsync(new_stream(), memory));
    GIVES(cudaErrorInvalidValue, cudaStreamAttachMemAsync(cudaStreamLegacy, memory));
}

CASE(a_pool_reuses_memory_in_stream_order_and_keeps_its_books)
{
    cudaMemPoolProps properties = {};
    properties.allocType = cudaMemAllocationTypePinned;
    properties.location = {cudaMemLocationTypeDevice, 0};
    properties.maxSize = 4096;
    cudaMemPool_t pool, current;
    OK(cudaMemPoolCreate(&pool, &properties));
    OK(cudaDeviceSetMemPool(0, pool));
    auto figure = [&](cudaMemPoolAttr which) {
        uint64_t value;
        OK(cudaMemPoolGetAttribute(pool, which, &value));
        return value;
    };
    cudaStream_t one = new_stream(), other = new_stream();
    int *first, *second, *third;
    OK(cudaMallocAsync(&first, 1024, one));
    OK(cudaFreeAsync(first, one));
    OK(cudaMallocAsync(&second, 1024, other));
    OK(cudaMallocFromPoolAsync(&third, 1024, pool, one));
    EXPECT(second != first && third == first);
    OK(cudaFreeAsync(second, other));
    EXPECT(figure(cudaMemPoolAttrUsedMemCurrent) == 1024);
    EXPECT(figure(cudaMemPoolAttrUsedMemHigh) == 2048);
    GIVES(cudaErrorMemoryAllocation, cudaMallocAsync(&first, 3073, one));
    OK(cudaMemPoolDestroy(pool));
    OK(cudaFree(third));
    OK(cudaDeviceGetMemPool(&current, 0));
    EXPECT(current != pool);
    GIVES(cudaErrorInvalidValue, cudaMemPoolDestroy(current));
}

CASE(stream_attributes_are_kept_and_copied)
{
    cudaStream_t one = new_stream(), other = new_stream();
    cudaStreamAttrValue value = {};
    value.syncPolicy = cudaSyncPolicyYield;
    OK(cudaStreamSetAttribute(one, cudaStreamAttributeSynchronizationPolicy, &value));
    OK(cudaStreamCopyAttributes(other, one));
    value = {};
    OK(cudaStreamGetAttribute(other, cudaStreamAttributeSynchronizationPolicy, &value));
    EXPECT(value.syncPolicy == cudaSyncPolicyYield);
    GIVES(cudaErrorInvalidValue, cudaStreamGetAttribute(one, (cudaStreamAttrID)99, &value));
}

CASE(a_kernel_may_wait_for_what_another_thread_launches_later)
{
    int *words = zeroed(64);
    std::atomic<bool> waiting(false);
    cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    OK(cudaLaunchHostFunc(
        stream, [](void *flag) { *(std::atomic<bool> *)flag = true; }, &waiting));
    wait_for<<<1, 1, 0, stream>>>(words, words + 32);
    std::thread helper([&] {
        while (!waiting)
            std::this_thread::yield();
        append<<<1, 1, 0, cudaStreamPerThread>>>(words, 8);
        OK(cudaStreamSynchronize(cudaStreamPerThread));
    });
    OK(cudaStreamSynchronize(stream));
    helper.join();
    EXPECT(fetch(words + 32) == 8);
}

CASE(threads_write_their_managed_memory_while_others_wait)
{
    std::vector<std::thread> threads;
    for (int t = 0; t < 4; t++)
        threads.emplace_back([t] {
            int *value = managed();
            for (int round = 0; round < 10; round++) {
                *value = round;
                append<<<1, 1, 0, cudaStreamPerThread>>>(value, t);
                OK(cudaStreamSynchronize(cudaStreamPerThread));
                EXPECT(*value == round * 10 + t);
            }
            OK(cudaFree(value));
        });
    for (std::thread &thread : threads)
        thread.join();
}
