/* The parameters, counters and probes of L1 and of the constant cache. */
#pragma once

#define CACHE_PARAMS(X, bytes, associativity, misses, queue,                            \
                     cycles) /* name, unit, default, min, max, help */                  \
    X(size, "byte", bytes, 0, 64 * HD_MIB, "Capacity in each SM; 0 for none")           \
    X(ways, "way", associativity, 1, 256, "Associativity")                              \
    X(latency, "cycle", cycles, 3, 10000, "From a load's issue to its use, on a hit")   \
    X(mshrs, "request", misses, 1, 4096, "Reads that can wait for L2")                  \
    X(request_queue, "packet", queue, 1, 4096,                                          \
      "Requests under way from the SM; a line a cycle takes up to twice the latency")   \
    X(response_queue, "packet", 96, 1, 4096, "Responses under way to the SM")           \
    X(miss_queue, "packet", 16, 1, 4096, "Requests between the cache and the crossbar") \
    X(invalidate_between_kernels, "bool", 1, 0, 1, "Otherwise tags survive, with fresh data")
#define L1_PARAMS(X)                                                                         \
    CACHE_PARAMS(X, 128 * HD_KIB, 8, 512, 256, 28)                                           \
    X(write_buffer, "line", 32, 0, 256,                                                      \
      "Stores of parts of sectors that can merge while they wait to leave")                  \
    X(write_hold, "cycle", 0, 0, 10000, "How long they wait there even if they could leave") \
    X(unified, "bool", 1, 0, 1,                                                              \
      "A kernel's shared memory is carved out of it, leaving at least a tenth")
#define CONSTANT_PARAMS(X)                                           \
    CACHE_PARAMS(X, 64 * HD_KIB, 4, 16, 80, 27)                      \
    X(near_size, "byte", 2 * HD_KIB, 0, 64 * HD_KIB,                 \
      "Of its first level, with lines of 64 bytes; 0 for one level") \
    X(far_latency, "cycle", 62, 0, 10000, "What a hit takes longer if it misses that level")

#define CACHE_COUNTERS(X) /* name, unit, help */                                                 \
    X(accesses, "sector", "Sectors looked up for loads")                                         \
    X(hits, "sector", "Those that were there")                                                   \
    X(misses, "sector", "Those that were not")                                                   \
    X(merged, "sector", "Misses on a sector that had been asked for already")                    \
    X(requests, "packet", "Requests sent to L2: misses, stores and all that bypasses the cache") \
    X(responses, "packet", "Responses taken from L2")
#define L1_COUNTERS(X)                                                   \
    CACHE_COUNTERS(X)                                                    \
    X(writes, "sector", "Sectors of stores that went through the cache") \
    X(write_hits, "sector", "Those that were there")

#define CACHE_PROBES(X) /* name, bits, unit, help */         \
    X(hits, 3, "sector/cycle", "Sectors that a load finds")  \
    X(misses, 3, "sector/cycle", "Sectors that it does not") \
    X(mshrs, 13, "request", "Reads that wait for L2")
