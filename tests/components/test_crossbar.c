#include "components/interconnect/crossbar.h"
#include "tests/components/packets.h"

static void a_packet_holds_a_port_for_its_flits(void **state)
{
    hd_crossbar_setup setup = {HD_ROUTE_STRAIGHT, ONE_SLICE};
    hd_bench *b = open_bench(state, &hd_crossbar_output,
                             (hd_bench_options){"slice_request_width=32", &setup, .depth = 8});
    put(b, "in", write_of(0, 0, 128, 1)); /* flits in cycles 1 to 4 */
    put(b, "in", read_of(1, 15));         /* no payload: one flit */
    put(b, "in", write_of(2, 30, 4, 1));  /* two sectors */
    assert_int_equal(take(b, "out").at, 4);
    assert_int_equal(take(b, "out").at, 5);
    assert_int_equal(take(b, "out").at, 7);
    assert_int_equal(hd_bench_counter(b, "flits"), 4 + 1 + 2);
}

static void a_width_that_divides_no_packet_holds_on_average(void **state)
{
    hd_crossbar_setup setup = {HD_ROUTE_STRAIGHT, ONE_SLICE};
    hd_bench *b = open_bench(state, &hd_crossbar_output,
                             (hd_bench_options){"slice_request_width=48", &setup, .depth = 8});
    for (uint64_t i = 0; i < 3; i++)
        put(b, "in", write_of(i, 0, 128, 1));
    for (uint64_t i = 1; i <= 3; i++)
        assert_int_equal(take(b, "out").at, i * 128 / 48);
}

static void a_full_output_delays_but_loses_nothing(void **state)
{
    hd_crossbar_setup setup = {HD_ROUTE_BY_ENDPOINT, ONE_SLICE};
    hd_bench *b = open_bench(state, &hd_crossbar_input, (hd_bench_options){.setup = &setup});
    put(b, "in", read_of(0, 1));
    hd_bench_run_to(b, 2);
    put(b, "in", read_of(1, 1));
    hd_bench_run_to(b, 20);
    assert_false(hd_bench_put(b, "in", &(hd_packet){0}));
    assert_int_equal(hd_bench_next_wake(b), HD_NEVER);
    assert_int_equal(take(b, "out").at, 1);
    sent second = take(b, "out");
    assert_int_equal(second.at, 21);
    assert_int_equal(second.packet.header.address, line_address(1));
}

static void no_stride_piles_up_in_one_slice(void **state)
{
    (void)state;
    enum { PER_SLICE = 256 };
    const uint32_t counts[] = {1, 5, 10, 20, 64};
    for (size_t c = 0; c < HD_COUNT(counts); c++)
        for (uint64_t stride = 256; stride <= 4 * HD_MIB; stride *= 2) {
            hd_address_map map = hd_address_map_of(counts[c], 1, 256);
            unsigned load[64] = {0};
            for (uint64_t i = 0; i < (uint64_t)PER_SLICE * map.slices.value; i++)
                load[hd_slice_of(&map, HD_HEAP_BASE + i * stride)]++;
            for (size_t slice = 0; slice < map.slices.value; slice++)
                assert_in_range(load[slice], PER_SLICE * 3 / 4, PER_SLICE * 5 / 4);
        }
}

static void lines_of_a_channel_are_numbered_without_gaps(void **state)
{
    (void)state;
    enum { CHANNELS = 5, LINES = 400 };
    hd_address_map map = hd_address_map_of(CHANNELS, 2, 256);
    unsigned seen[CHANNELS][LINES] = {0};
    for (uint64_t line = 0; line < (uint64_t)CHANNELS * LINES; line++) {
        uint64_t number = hd_line_in_channel(&map, line * HD_LINE);
        assert_in_range(number, 0, LINES - 1);
        assert_int_equal(seen[hd_slice_of(&map, line * HD_LINE) / 2][number]++, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        bench_test(a_packet_holds_a_port_for_its_flits),
        bench_test(a_width_that_divides_no_packet_holds_on_average),
        bench_test(a_full_output_delays_but_loses_nothing),
        cmocka_unit_test(no_stride_piles_up_in_one_slice),
        cmocka_unit_test(lines_of_a_channel_are_numbered_without_gaps),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
