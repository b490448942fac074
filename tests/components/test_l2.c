/* The bench's links take one cycle, so l2.latency, which is a link's, does not show here. */
#include "components/memory/l2.h"
#include "components/user_policy.h"
#include "tests/components/packets.h"

static hd_bench *slice(void **state, const char *params)
{
    return open_bench(state, &hd_l2,
                      (hd_bench_options){params, &(hd_l2_setup){ONE_SLICE, 0}, .depth = 8});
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

static void a_miss_fetches_what_is_missing_of_an_aligned_run(void **state)
{
    hd_bench *b = slice(state, "fetch_size=64");
    put(b, "request", read_of(0, 0x4));
    assert_int_equal(take(b, "miss").packet.header.sectors, 0xC);
    put(b, "request", read_of(0, 0x8));
    put(b, "request", write_of(0, 0, 32, 1));
    assert_silent(b, "miss");
    b = slice(state, "fetch_size=128");
    put(b, "request", write_of(0, 0, 32, 1));
    put(b, "request", read_of(0, 0x4));
    assert_int_equal(take(b, "miss").packet.header.sectors, 0xE);
}

static void the_oldest_of_too_many_dirty_lines_is_cleaned_and_stays(void **state)
{
    hd_bench *b = slice(state, "size=512 ways=4 max_dirty=50");
    put(b, "request", write_of(0, 0, 32, 1));
    put(b, "request", write_of(1, 0, 32, 1));
    put(b, "request", write_of(0, 32, 32, 1));
    assert_silent(b, "miss");
    put(b, "request", write_of(2, 0, 32, 1));
    assert_int_equal(take(b, "miss").packet.header.address, line_address(1));
    put(b, "request", read_of(1, 1));
    assert_silent(b, "miss");
}

enum { NEAR, FAR }; /* clusters, for the one slice */

static hd_cycle latency_from(hd_bench *b, uint16_t cluster, hd_packet request)
{
    request.header.endpoint = cluster;
    hd_cycle asked = put(b, "request", request);
    return take(b, "response").at - asked;
}

static void a_far_read_leaves_a_copy_until_the_line_changes(void **state)
{
    hd_bench *b = slice(state, "partitions=2 far_latency=50");
    assert_int_equal(latency_from(b, FAR, write_of(0, 0, 128, 1)), 50);
    assert_int_equal(latency_from(b, NEAR, read_of(0, 1)), 0);
    assert_int_equal(latency_from(b, FAR, read_of(0, 1)), 50);
    assert_int_equal(latency_from(b, FAR, read_of(0, 1)), 0);
    assert_int_equal(latency_from(b, FAR, read_of(0, 3)), 50);
    assert_int_equal(latency_from(b, FAR, write_of(0, 0, 4, 2)), 50);
    assert_int_equal(latency_from(b, FAR, read_of(0, 3)), 0);
    assert_int_equal(latency_from(b, NEAR, write_of(0, 0, 4, 3)), 0);
    assert_int_equal(latency_from(b, FAR, read_of(0, 1)), 50);
    assert_int_equal(hd_bench_counter(b, "far_accesses"), 4 + 1 + 2 + 1 + 1);
}

static void a_copy_takes_a_way(void **state)
{
    hd_bench *b = slice(state, "partitions=2 size=256 ways=2");
    latency_from(b, NEAR, write_of(0, 0, 32, 1));
    latency_from(b, NEAR, write_of(1, 0, 32, 1));
    assert_silent(b, "miss");
    latency_from(b, FAR, read_of(0, 1));
    assert_int_equal(take(b, "miss").packet.header.address, line_address(1));
}

static size_t pick_oldest(hd_user_policy *policy, hd_account account, void *lines, size_t count)
{
    (void)policy, (void)account, (void)lines, (void)count;
    return 0;
}

/* A plugin's choice stands while the way to DRAM is full, but not if that line is then copied. */
static void a_line_never_makes_way_for_its_own_copy(void **state)
{
    hd_bench *b = open_bench(state, &hd_l2,
                             (hd_bench_options){"partitions=2 size=256 ways=2",
                                                &(hd_l2_setup){ONE_SLICE, 0}, .depth = 1});
    hd_arena arena = {0};
    hd_user_policy policy = {hd_bench_component(b), pick_oldest};
    assert_true(hd_l2_use_policy(&policy, &arena));
    hd_packet through = write_of(0, 0, 32, 1);
    through.header.flags = HD_WRITE_THROUGH;
    latency_from(b, NEAR, through);
    latency_from(b, NEAR, write_of(1, 0, 32, 1));
    latency_from(b, FAR, read_of(0, 1));
    take(b, "miss");
    latency_from(b, FAR, read_of(1, 1));
    assert_silent(b, "miss");
    assert_int_equal(latency_from(b, FAR, read_of(1, 1)), 0);
    hd_arena_free(&arena);
}

/* Cycles for 100 equal additions, in which lane i has the word at byte i * `stride`. They alternate
 * between `lines`. */
static hd_cycle adding(hd_bench *b, uint8_t lanes, size_t stride, uint64_t lines)
{
    enum { PACKETS = 101 };
    for (uint64_t line = 0; line < lines; line++)
        latency_from(b, NEAR, write_of(line, 0, 128, 0));
    hd_packet packet = {
        .header = {.kind = HD_PACKET_REDUCE, .size = 4, .operands = 1, .count = lanes}};
    for (size_t i = 0; i < lanes; i++) {
        packet.offsets[i] = (uint8_t)(i * stride);
        packet.header.sectors |= (uint8_t)(1U << i * stride / HD_SECTOR);
    }
    for (uint64_t i = 0; i <= PACKETS; i++) {
        packet.header.address = line_address(i % lines);
        put(b, "request", packet);
    }
    take(b, "response"); /* the first loads its line */
    hd_cycle first = take(b, "response").at, last = first;
    for (uint64_t i = 1; i < PACKETS; i++)
        last = take(b, "response").at;
    return last - first;
}

static void atomics_take_time_by_sector_and_by_turns_at_a_word(void **state)
{
    const struct {
        uint8_t lanes, stride, lines;
        hd_cycle cycles;
    } cases[] = {{32, 4, 1, 4 * 100},
                 {32, 4, 2, 4 * 165},
                 {1, 0, 1, 125},
                 {1, 0, 2, 165},
                 {32, 0, 1, 32 * 125}};
    for (size_t i = 0; i < HD_COUNT(cases); i++) {
        hd_bench *b = open_bench(
            state, &hd_l2, (hd_bench_options){"", &(hd_l2_setup){ONE_SLICE, 0}, .depth = 128});
        assert_int_equal(adding(b, cases[i].lanes, cases[i].stride, cases[i].lines),
                         cases[i].cycles);
    }
}

enum { RANDOM_LINES = 12 };

/* Plays DRAM until the slice has no more to ask. */
static void serve_misses(hd_bench *b, uint8_t dram[RANDOM_LINES][HD_LINE])
{
    for (hd_packet packet; hd_bench_take(b, "miss", &packet).sent_at != HD_NEVER;) {
        uint8_t *line = dram[(packet.header.address - line_address(0)) / HD_LINE];
        if (packet.header.kind == HD_PACKET_WRITE) {
            hd_write_line(line, &packet);
            continue;
        }
        packet.header.kind = HD_PACKET_DATA;
        memcpy(packet.data, line, HD_LINE);
        put(b, "fill", packet);
    }
}

static void random_reads_see_the_latest_bytes(void **state)
{
    const char *const slices[] = {"size=512 ways=4 partitions=2 max_dirty=50 fetch_size=64",
                                  "size=512 ways=1 partitions=2 fetch_size=128",
                                  "size=0 partitions=2"};
    for (uint64_t i = 0, seed = 1; i < HD_COUNT(slices); i++) {
        hd_bench *b = slice(state, slices[i]);
        uint8_t dram[RANDOM_LINES][HD_LINE] = {0}, latest[RANDOM_LINES][HD_LINE] = {0};
        for (int step = 0; step < 3000; step++) {
            uint64_t line = random_between(&seed, 0, RANDOM_LINES - 1);
            size_t start = random_between(&seed, 0, HD_LINE - 1),
                   size = random_between(&seed, 1, HD_LINE - start);
            hd_packet packet = write_of(line, start, size, (uint8_t)step);
            packet.header.endpoint = random_next(&seed) % 2;
            packet.header.flags = random_next(&seed) % 8 ? 0 : HD_WRITE_THROUGH;
            if (random_next(&seed) % 2)
                packet.header.kind = HD_PACKET_READ;
            else
                memset(&latest[line][start], (uint8_t)step, size);
            put(b, "request", packet);
            serve_misses(b, dram);
            sent response = take(b, "response");
            if (packet.header.kind == HD_PACKET_READ)
                assert_memory_equal(response.packet.data + start, &latest[line][start], size);
        }
    }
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
        bench_test(a_miss_fetches_what_is_missing_of_an_aligned_run),
        bench_test(the_oldest_of_too_many_dirty_lines_is_cleaned_and_stays),
        bench_test(a_far_read_leaves_a_copy_until_the_line_changes),
        bench_test(a_copy_takes_a_way),
        bench_test(a_line_never_makes_way_for_its_own_copy),
        bench_test(atomics_take_time_by_sector_and_by_turns_at_a_word),
        bench_test(random_reads_see_the_latest_bytes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
