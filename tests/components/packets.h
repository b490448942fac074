/* Making packets, and passing them to a component on the bench. */
#pragma once

#include "components/address_map.h"
#include "ports/bench.h"
#include "tests/testing.h"

#define ONE_SLICE hd_address_map_of(1, 1, 256)

static inline uint64_t line_address(uint64_t number)
{
    return HD_HEAP_BASE + HD_MIB + number * HD_LINE;
}

static inline hd_packet read_of(uint64_t line, unsigned sectors)
{
    return (hd_packet){.header = {.address = line_address(line),
                                  .kind = HD_PACKET_READ,
                                  .sectors = (uint8_t)sectors}};
}

static inline hd_packet write_of(uint64_t line, size_t start, size_t size, uint8_t byte)
{
    hd_packet packet = {.header = {.address = line_address(line), .kind = HD_PACKET_WRITE}};
    hd_choose_bytes(&packet, start, size);
    memset(packet.data + start, byte, size);
    return packet;
}

static inline hd_packet answer_to(hd_packet request, uint8_t byte)
{
    request.header.kind = HD_PACKET_DATA;
    memset(request.data, byte, HD_LINE);
    return request;
}

static inline hd_bench *open_bench(void **state, const hd_class *type, hd_bench_options options)
{
    hd_error error;
    hd_bench_free(*state);
    assert_ok(*state = hd_bench_new(type, options, &error), error);
    return *state;
}

static inline int close_bench(void **state)
{
    hd_bench_free(*state);
    return 0;
}

#define bench_test(function) cmocka_unit_test_teardown(function, close_bench)

/* Returns the cycle at which the component sees it. */
static inline hd_cycle put(hd_bench *bench, const char *port, hd_packet packet)
{
    assert_true(hd_bench_put(bench, port, &packet));
    return hd_bench_now(bench) + 1;
}

typedef struct {
    hd_packet packet;
    hd_cycle at;
} sent;

static inline sent take(hd_bench *bench, const char *port)
{
    sent result = {0};
    result.at = hd_bench_take(bench, port, &result.packet).sent_at;
    assert_int_not_equal(result.at, HD_NEVER);
    return result;
}

static inline void assert_silent(hd_bench *bench, const char *port)
{
    hd_packet packet;
    assert_int_equal(hd_bench_take(bench, port, &packet).sent_at, HD_NEVER);
}
