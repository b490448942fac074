/* Unless a test says otherwise: tCL = tRCD = tRP = 12, tRAS = 28, and a sector takes one cycle. */
#include "components/memory/dram.h"
#include "tests/components/packets.h"

#define ONE_BANK "bank_groups=1 banks_per_group=1 row_size=2KiB t_ccd_l=1 "
enum { ROW = 2048 / HD_LINE };

static hd_storage storage;

static hd_bench *channel_with_depth(void **state, const char *params, uint64_t depth)
{
    hd_dram_setup setup = {ONE_SLICE, &storage};
    assert_true(hd_storage_map(&storage, (hd_range){HD_HEAP_BASE, 2 * HD_MIB}));
    return open_bench(state, &hd_dram, (hd_bench_options){params, &setup, .depth = depth});
}

static hd_bench *channel(void **state, const char *params)
{
    return channel_with_depth(state, params, 4096);
}

static hd_cycle read_latency(hd_bench *b, uint64_t line, unsigned sectors)
{
    hd_bench_run_to(b, hd_bench_now(b) + 50);
    hd_cycle start = put(b, "request", read_of(line, sectors));
    return take(b, "response").at - start;
}

static void latency_depends_on_the_row_buffer(void **state)
{
    hd_bench *b = channel(state, ONE_BANK);
    assert_int_equal(read_latency(b, 0, 1), 12 + 12 + 1);        /* closed */
    assert_int_equal(read_latency(b, 1, 1), 12 + 1);             /* hit */
    assert_int_equal(read_latency(b, 2, 15), 12 + 4);            /* hit, four bursts */
    assert_int_equal(read_latency(b, ROW, 1), 12 + 12 + 12 + 1); /* conflict */
    assert_int_equal(hd_bench_counter(b, "row_hits"), 2);
    assert_int_equal(hd_bench_counter(b, "row_misses"), 2);
    assert_int_equal(hd_bench_counter(b, "reads"), 7);
}

static void assert_order(hd_bench *b, const uint64_t lines[3], const hd_cycle cycles[3])
{
    put(b, "request", read_of(0, 1));
    put(b, "request", read_of(ROW, 1));
    put(b, "request", read_of(1, 1));
    for (size_t i = 0; i < 3; i++) {
        sent response = take(b, "response");
        assert_int_equal(response.packet.header.address, line_address(lines[i]));
        assert_int_equal(response.at, cycles[i]);
    }
}

static void a_row_hit_overtakes_an_older_miss(void **state)
{
    /* Activate at 1, read at 13 and 14; precharge at 1 + tRAS, activate at 41, read at 53. */
    assert_order(channel(state, ONE_BANK), (uint64_t[]){0, 1, ROW}, (hd_cycle[]){26, 27, 66});
    /* In order: the third needs a precharge at 41 + tRAS, an activate at 81 and a read at 93. */
    assert_order(channel(state, ONE_BANK "max_overtakes=0"), (uint64_t[]){0, ROW, 1},
                 (hd_cycle[]){26, 66, 106});
}

static hd_cycle stream(hd_bench *b, uint64_t lines)
{
    hd_cycle last = 0;
    for (uint64_t line = 0; line < lines; line++)
        put(b, "request", read_of(line, 15));
    for (uint64_t line = 0; line < lines; line++)
        last = take(b, "response").at;
    return last;
}

static void a_stream_fills_the_bus(void **state)
{
    /* Within one row of each group the bus never rests: 16 bytes twice a cycle, or 4 bytes twice.
     */
    assert_int_equal(stream(channel(state, ""), 4 * ROW), 1 + 12 + 12 + 4 * 2048 / 32);
    assert_int_equal(stream(channel(state, "bus_width=4"), 4 * ROW), 1 + 12 + 12 + 4 * 2048 / 8);
    /* Further rows are opened behind other banks' data. */
    assert_in_range(stream(channel(state, "t_refi=0"), 2048), 2048 * 128 / 32,
                    2048 * 128 / 32 * 101 / 100);
}

static void one_bank_group_gives_half_the_bandwidth(void **state)
{
    assert_int_equal(stream(channel(state, "bank_groups=1 t_ccd_l=2"), 16),
                     1 + 12 + 15 * 8 + 12 + 4);
}

static void a_refresh_closes_rows_and_holds_the_banks(void **state)
{
    hd_bench *b = channel(state, ONE_BANK "t_refi=1000 t_rfc=100");
    read_latency(b, 0, 1);
    hd_bench_run_to(b, 1005);
    put(b, "request", read_of(1, 1));
    assert_int_equal(take(b, "response").at, 1000 + 12 + 100 + 12 + 12 + 1);
    hd_bench_run_to(b, 5500);
    assert_int_equal(hd_bench_next_wake(b), HD_NEVER);
    assert_int_equal(hd_bench_counter(b, "refreshes"), 5);
}

static void a_read_after_a_write_waits_and_sees_it(void **state)
{
    hd_bench *b = channel(state, ONE_BANK "t_wl=4 t_wtr=3 write_batch=0 ecc=false");
    put(b, "request", write_of(3, 1, 2, 0xab));
    put(b, "request", read_of(3, 1));
    sent response = take(b, "response");
    assert_int_equal(response.at, 1 + 12 + (4 + 1 + 3) + 12 + 1);
    assert_memory_equal(response.packet.data, "\0\xab\xab\0", 4);
}

static void part_of_a_sector_takes_two_bursts_under_ecc(void **state)
{
    hd_bench *b = channel(state, ONE_BANK);
    put(b, "request", write_of(0, 31, 34, 1)); /* a byte, a sector and a byte */
    hd_bench_run_to(b, 100);
    assert_int_equal(hd_bench_counter(b, "busy"), 2 + 1 + 2);
}

/* All come before the row is open, at 13. */
static hd_cycle read_behind_writes(hd_bench *b, uint64_t writes)
{
    for (uint64_t line = 0; line < writes; line++)
        put(b, "request", write_of(line, 0, 32, 7));
    put(b, "request", read_of(0, 1));
    sent response = take(b, "response");
    assert_int_equal(response.packet.data[0], 7);
    return response.at;
}

static void reads_go_first_until_a_batch_of_writes_waits(void **state)
{
    assert_int_equal(read_behind_writes(channel(state, ONE_BANK "write_batch=4"), 3), 13 + 12 + 1);
    /* The fourth write is given at 16, and the bus turns round in tWL + 1 + tWTR. */
    assert_int_equal(read_behind_writes(channel(state, ONE_BANK "write_batch=4"), 4),
                     16 + (4 + 1 + 3) + 12 + 1);
}

static void a_write_that_overtakes_a_held_read_goes_in_the_next_cycle(void **state)
{
    hd_bench *b = channel_with_depth(state, "write_batch=0", 1);
    /* Each has a bank. The first read goes at 13 and fills the port. The bus has turned round for
     * the write at 23, but the second read is ready before that, and waits for room. */
    put(b, "request", read_of(0, 1));
    hd_bench_run_to(b, 2);
    put(b, "request", write_of(1, 0, 32, 7));
    hd_bench_run_to(b, 4);
    put(b, "request", read_of(2, 1));
    hd_bench_run_to(b, 50);
    /* Its activate at 51 has the channel choose again, and now the write is the oldest. */
    put(b, "request", read_of(3, 1));
    hd_bench_run_to(b, 52);
    assert_int_equal(hd_bench_counter(b, "writes"), 0);
    hd_bench_run_to(b, 53);
    assert_int_equal(hd_bench_counter(b, "writes"), 1);
}

static void a_long_sleep_costs_nothing(void **state)
{
    const hd_cycle later = UINT64_C(1000000000000);
    hd_bench *b = channel(state, ONE_BANK "t_refi=1000 t_rfc=100");
    read_latency(b, 0, 1);
    hd_bench_run_to(b, later + 5);
    put(b, "request", read_of(1, 1));
    assert_int_equal(take(b, "response").at, later + 100 + 12 + 12 + 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        bench_test(latency_depends_on_the_row_buffer),
        bench_test(a_row_hit_overtakes_an_older_miss),
        bench_test(a_stream_fills_the_bus),
        bench_test(one_bank_group_gives_half_the_bandwidth),
        bench_test(a_refresh_closes_rows_and_holds_the_banks),
        bench_test(a_read_after_a_write_waits_and_sees_it),
        bench_test(part_of_a_sector_takes_two_bursts_under_ecc),
        bench_test(reads_go_first_until_a_batch_of_writes_waits),
        bench_test(a_write_that_overtakes_a_held_read_goes_in_the_next_cycle),
        bench_test(a_long_sleep_costs_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
