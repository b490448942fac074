/* The bench's links take one cycle, so l2.latency, which is a link's, does not show here. */
#include "components/memory/l2.h"
#include "tests/components/packets.h"

static hd_bench *slice(void **state, const char *params)
{
    return open_bench(state, &hd_l2,
                      (hd_bench_options){params, &(hd_l2_setup){one_slice, 0}, .depth = 8});
}

static void a_miss_fetches_only_its_sectors_and_then_hits(void **state)
{
    hd_bench *b = slice(state, "");
    hd_cycle asked = put(b, "request", read_of(5, 0x6));
    sent fetch = take(b, "miss");
    assert_int_equal(fetch.at, asked);
    assert_int_equal(fetch.packet.header.sectors, 0x6);
    hd_cycle filled = put(b, "fill", answer_to(fetch.packet, 9));
    assert_int_equal(take(b, "response").at, filled);

    asked = put(b, "request", read_of(5, 0x2));
    sent hit = take(b, "response");
    assert_int_equal(hit.at, asked);
    assert_int_equal(hit.packet.data[32], 9);
    assert_int_equal(hd_bench_counter(b, "hits"), 1);
    assert_int_equal(hd_bench_counter(b, "misses"), 2);
}

static void a_write_does_not_overtake_a_waiting_read(void **state)
{
    hd_bench *b = slice(state, "");
    put(b, "request", read_of(0, 1));
    put(b, "request", write_of(0, 0, 4, 7));
    put(b, "request", read_of(0, 1));
    sent fetch = take(b, "miss");
    assert_silent(b, "response");
    put(b, "fill", answer_to(fetch.packet, 1));
    assert_int_equal(take(b, "response").packet.data[0], 1);
    assert_int_equal(take(b, "response").packet.header.kind, HD_PACKET_DONE);
    assert_int_equal(take(b, "response").packet.data[0], 7);
    assert_silent(b, "miss");
}

static void a_partial_write_reads_dram_only_when_needed(void **state)
{
    hd_bench *b = slice(state, "");
    put(b, "request", write_of(0, 1, 2, 7));
    take(b, "response");
    assert_silent(b, "miss");
    put(b, "request", read_of(0, 1));
    put(b, "fill", answer_to(take(b, "miss").packet, 1));
    sent response = take(b, "response");
    assert_memory_equal(response.packet.data, "\1\7\7\1", 4);
}

static void the_least_recently_used_line_is_written_back(void **state)
{
    hd_bench *b = slice(state, "size=256 ways=2");
    put(b, "request", write_of(0, 0, 32, 1));
    put(b, "request", write_of(1, 64, 8, 2));
    put(b, "request", read_of(0, 1));
    put(b, "request", write_of(2, 0, 32, 3));
    sent evicted = take(b, "miss");
    assert_int_equal(evicted.packet.header.address, line_address(1));
    assert_int_equal(evicted.packet.header.sectors, 0x4);
    assert_int_equal(evicted.packet.written[2], 0xff);
    assert_silent(b, "miss");
}

static void a_slice_without_capacity_keeps_nothing(void **state)
{
    hd_bench *b = slice(state, "size=0");
    put(b, "request", write_of(0, 0, 32, 1));
    assert_int_equal(take(b, "miss").packet.header.kind, HD_PACKET_WRITE);
    put(b, "request", read_of(0, 1));
    assert_int_equal(take(b, "miss").packet.header.kind, HD_PACKET_READ);
    assert_int_equal(hd_bench_counter(b, "hits"), 0);
}

static void a_write_through_leaves_a_clean_line(void **state)
{
    hd_bench *b = slice(state, "size=128");
    hd_packet write = write_of(0, 0, 128, 1);
    write.header.flags = HD_WRITE_THROUGH;
    put(b, "request", write);
    assert_int_equal(take(b, "miss").packet.header.kind, HD_PACKET_WRITE);
    put(b, "request", read_of(0, 1));
    put(b, "request", write_of(1, 0, 128, 2));
    assert_silent(b, "miss");
}

static void full_mshrs_hold_requests_back(void **state)
{
    hd_bench *b = slice(state, "mshrs=1");
    put(b, "request", read_of(0, 1));
    put(b, "request", read_of(1, 1));
    sent first = take(b, "miss");
    assert_silent(b, "miss");
    hd_cycle filled = put(b, "fill", answer_to(first.packet, 0));
    assert_int_equal(take(b, "miss").at, filled + 1);
}

static void a_flush_writes_back_and_forgets(void **state)
{
    hd_bench *b = slice(state, "");
    put(b, "request", write_of(0, 0, 128, 1));
    put(b, "request", (hd_packet){.header.kind = HD_PACKET_FLUSH});
    put(b, "request", read_of(0, 1));
    assert_int_equal(take(b, "miss").packet.header.kind, HD_PACKET_WRITE);
    assert_int_equal(take(b, "miss").packet.header.kind, HD_PACKET_READ);
    assert_int_equal(hd_bench_counter(b, "responses"), 2);
}

static void the_back_door_reaches_data_on_its_way_in(void **state)
{
    hd_bench *b = slice(state, "");
    put(b, "request", read_of(0, 1));
    put(b, "fill", answer_to(take(b, "miss").packet, 1));
    hd_l2_patch(hd_bench_component(b),
                &(hd_patch){.range = {line_address(0) + 1, 1}, .write_from = (uint8_t[]){5}});
    sent response = take(b, "response");
    assert_memory_equal(response.packet.data, "\1\5\1", 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        bench_test(a_miss_fetches_only_its_sectors_and_then_hits),
        bench_test(a_write_does_not_overtake_a_waiting_read),
        bench_test(a_partial_write_reads_dram_only_when_needed),
        bench_test(the_least_recently_used_line_is_written_back),
        bench_test(a_slice_without_capacity_keeps_nothing),
        bench_test(a_write_through_leaves_a_clean_line),
        bench_test(full_mshrs_hold_requests_back),
        bench_test(a_flush_writes_back_and_forgets),
        bench_test(the_back_door_reaches_data_on_its_way_in),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
