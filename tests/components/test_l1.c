#include "components/cluster/l1.h"
#include "tests/components/packets.h"

static hd_bench *cache(void **state, const char *params)
{
    return open_bench(state, &hd_l1,
                      (hd_bench_options){params, &(hd_return_path){3, 1}, .depth = 8});
}

/* Reads one sector, answering with `byte` if the cache asks L2. Returns what the SM gets. */
static uint8_t load(hd_bench *b, uint64_t line, uint8_t byte)
{
    hd_packet fetch;
    put(b, "request", read_of(line, 1));
    if (hd_bench_take(b, "miss", &fetch).sent_at != HD_NEVER)
        put(b, "fill", answer_to(fetch, byte));
    return take(b, "response").packet.data[0];
}

static void hits_are_answered_at_once_and_misses_later(void **state)
{
    hd_bench *b = cache(state, "");
    load(b, 0, 1);
    hd_cycle asked = put(b, "request", read_of(0, 0x3));
    sent hit = take(b, "response"), fetch = take(b, "miss");
    assert_int_equal(hit.at, asked);
    assert_int_equal(hit.packet.header.sectors, 0x1);
    assert_int_equal(fetch.packet.header.sectors, 0x2);
    assert_int_equal(fetch.packet.header.endpoint, 3);
    put(b, "fill", answer_to(fetch.packet, 2));
    assert_int_equal(take(b, "response").packet.header.sectors, 0x2);
    assert_int_equal(hd_bench_counter(b, "hits"), 1);
    assert_int_equal(hd_bench_counter(b, "misses"), 2);
}

static void misses_on_one_sector_share_a_fetch(void **state)
{
    hd_bench *b = cache(state, "");
    put(b, "request", read_of(0, 1));
    put(b, "request", read_of(0, 1));
    sent fetch = take(b, "miss");
    assert_silent(b, "miss");
    hd_cycle filled = put(b, "fill", answer_to(fetch.packet, 1));
    assert_int_equal(take(b, "response").at, filled);
    assert_int_equal(take(b, "response").at, filled + 1);
    assert_int_equal(hd_bench_counter(b, "merged"), 1);
}

static void a_store_goes_through_and_updates_the_line(void **state)
{
    hd_bench *b = cache(state, "");
    load(b, 0, 1);
    put(b, "request", write_of(0, 0, 1, 7));
    assert_int_equal(take(b, "miss").packet.header.kind, HD_PACKET_WRITE);
    assert_int_equal(load(b, 0, 2), 7);
}

static void data_older_than_a_store_or_fence_is_not_kept(void **state)
{
    const hd_packet spoilers[] = {write_of(0, 0, 1, 7), {.header.kind = HD_PACKET_INVALIDATE}};
    for (size_t i = 0; i < HD_COUNT(spoilers); i++) {
        hd_bench *b = cache(state, "");
        put(b, "request", read_of(0, 1));
        sent fetch = take(b, "miss");
        put(b, "request", spoilers[i]);
        hd_bench_take(b, "miss", &(hd_packet){0});
        put(b, "fill", answer_to(fetch.packet, 1));
        assert_int_equal(take(b, "response").packet.data[0], 1);
        assert_int_equal(load(b, 0, 7), 7);
    }
}

static void what_goes_past_leaves_no_old_copy(void **state)
{
    hd_bench *b = cache(state, "");
    load(b, 0, 1);
    hd_packet volatile_read = read_of(0, 1);
    volatile_read.header.flags = HD_PAST_L1;
    put(b, "request", volatile_read);
    put(b, "fill", answer_to(take(b, "miss").packet, 2));
    assert_int_equal(take(b, "response").packet.data[0], 2);
    assert_int_equal(load(b, 0, 3), 3);
}

static void fill_the_way_to_l2(hd_bench *b)
{
    for (uint64_t line = 10; line < 18; line++)
        put(b, "request", write_of(line, 0, HD_LINE, 1));
    hd_bench_run_to(b, 10);
}

static void partial_stores_merge_while_they_wait_and_are_each_answered(void **state)
{
    hd_bench *b = cache(state, "");
    fill_the_way_to_l2(b);
    for (uint8_t i = 1; i <= 3; i++) {
        hd_packet write = write_of(0, 20 * (size_t)i, 24, i);
        write.header.tag = i;
        put(b, "request", write);
    }
    put(b, "request", read_of(0, 1));
    hd_bench_run_to(b, 20);
    for (int i = 0; i < 8; i++)
        take(b, "miss");
    hd_packet merged = take(b, "miss").packet, whole = write_of(0, 20, 64, 0);
    assert_int_equal(merged.header.sectors, 0x7);
    assert_memory_equal(merged.written, whole.written, sizeof whole.written);
    for (size_t at = 20; at < 84; at++)
        assert_int_equal(merged.data[at], hd_min(at / 20, 3));
    assert_int_equal(take(b, "miss").packet.header.kind, HD_PACKET_READ);
    assert_silent(b, "response");

    merged.header.kind = HD_PACKET_DONE;
    put(b, "fill", merged);
    uint64_t answered = 0;
    for (int i = 0; i < 3; i++)
        answered |= hd_bit(take(b, "response").packet.header.tag);
    assert_int_equal(answered, 0xE);
}

static void a_partial_store_is_held_unless_its_line_is_wanted(void **state)
{
    hd_bench *b = cache(state, "write_hold=50");
    hd_cycle came = put(b, "request", write_of(0, 0, 4, 1));
    hd_bench_run_to(b, 100);
    assert_int_equal(take(b, "miss").at, came + 50);
    put(b, "request", write_of(1, 0, 4, 1));
    came = put(b, "request", read_of(1, 1));
    sent first = take(b, "miss");
    assert_int_equal(first.packet.header.kind, HD_PACKET_WRITE);
    assert_int_equal(first.at, came);
}

static void capacity_decides_what_stays(void **state)
{
    hd_bench *b = cache(state, "size=256");
    load(b, 0, 1);
    load(b, 1, 1);
    assert_int_equal(load(b, 0, 2), 1);
    load(b, 2, 1);
    assert_int_equal(load(b, 0, 2), 1);
    assert_int_equal(load(b, 1, 2), 2);

    b = cache(state, "size=0");
    load(b, 0, 1);
    assert_int_equal(load(b, 0, 2), 2);
}

static void read_nines(void *context, uint64_t address, uint8_t data[HD_LINE])
{
    (void)context;
    (void)address;
    memset(data, 9, HD_LINE);
}

static void a_new_kernel_sees_fresh_data_whether_or_not_tags_survive(void **state)
{
    for (unsigned survive = 0; survive <= 1; survive++) {
        hd_bench *b = cache(state, survive ? "invalidate_between_kernels=false" : "");
        load(b, 0, 1);
        hd_l1_refresh(hd_bench_component(b), read_nines, NULL);
        put(b, "request", (hd_packet){.header.kind = HD_PACKET_NEW_KERNEL});
        assert_int_equal(load(b, 0, 9), 9);
        assert_int_equal(hd_bench_counter(b, "hits"), survive);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        bench_test(hits_are_answered_at_once_and_misses_later),
        bench_test(misses_on_one_sector_share_a_fetch),
        bench_test(a_store_goes_through_and_updates_the_line),
        bench_test(data_older_than_a_store_or_fence_is_not_kept),
        bench_test(what_goes_past_leaves_no_old_copy),
        bench_test(partial_stores_merge_while_they_wait_and_are_each_answered),
        bench_test(a_partial_store_is_held_unless_its_line_is_wanted),
        bench_test(capacity_decides_what_stays),
        bench_test(a_new_kernel_sees_fresh_data_whether_or_not_tags_survive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
