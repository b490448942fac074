#include "base/bits.h"
#include "components/cluster/shared_memory.h"
#include "tests/testing.h"

static unsigned passes(hd_access_kind kind, uint8_t size, uint32_t stride, unsigned banks)
{
    hd_access access = {.shared_lanes = HD_ALL_LANES, .kind = (uint8_t)kind, .size = size};
    for (uint32_t lane = 0; lane < HD_LANES; lane++)
        access.shared_offset[lane] = 64 + lane * stride;
    return hd_shared_cost(&access, banks).passes;
}

static void a_stride_conflicts_by_its_common_factor_with_the_banks(void **state)
{
    (void)state;
    const uint32_t cases[][2] = {{0, 1},  {1, 1},   {2, 2},   {3, 1}, {4, 4},
                                 {12, 4}, {16, 16}, {32, 32}, {33, 1}};
    for (size_t i = 0; i < HD_COUNT(cases); i++)
        assert_int_equal(passes(HD_LOAD, 4, 4 * cases[i][0], 32), cases[i][1]);
    assert_int_equal(passes(HD_LOAD, 1, 1, 32), 1);
    assert_int_equal(passes(HD_LOAD, 4, 4, 16), 2);
    assert_int_equal(passes(HD_LOAD, 4, 4 * 32, 31), 2);
}

static void wide_accesses_go_in_halves_and_quarters(void **state)
{
    (void)state;
    assert_int_equal(passes(HD_LOAD, 8, 8, 32), 2);
    assert_int_equal(passes(HD_LOAD, 16, 16, 32), 4);
    assert_int_equal(passes(HD_STORE, 16, 32, 32), 8);
    assert_int_equal(passes(HD_LOAD, 8, 0, 32), 1);
    assert_int_equal(passes(HD_LOAD, 16, 0, 32), 2);
}

static void atomics_on_one_word_take_turns(void **state)
{
    (void)state;
    assert_int_equal(passes(HD_ATOMIC, 4, 0, 32), 32);
    assert_int_equal(passes(HD_ATOMIC, 4, 4, 32), 1);
}

static void random_accesses_cost_the_distinct_words_of_the_busiest_bank(void **state)
{
    (void)state;
    uint64_t seed = 3;
    hd_bank_memo memo = {0};
    for (int i = 0; i < 5000; i++) {
        hd_access access = {.kind = HD_LOAD, .size = 4};
        access.shared_lanes = i % 2 ? HD_ALL_LANES : (hd_lanes)random_next(&seed) | 1;
        uint64_t words = random_between(&seed, 1, 200), rows[32] = {0}, expected = 0;
        for (unsigned lane = 0; lane < HD_LANES; lane++) {
            uint64_t word = random_next(&seed) % words;
            access.shared_offset[lane] = (uint32_t)(4 * word);
            rows[word % 32] |= (uint64_t)(access.shared_lanes >> lane & 1) << word / 32;
            expected = hd_max(expected, hd_count_bits(rows[word % 32]));
        }
        assert_int_equal(hd_shared_cost(&access, 32).passes, expected);
        assert_int_equal(hd_recall_shared_cost(&memo, &access, 32).passes, expected);
    }
}

/* Few patterns, so that they come again, moved and with other lanes off. */
static void remembered_costs_are_those_worked_out_afresh(void **state)
{
    (void)state;
    uint64_t seed = 5;
    const unsigned banks[] = {32, 16, 31};
    for (size_t b = 0; b < HD_COUNT(banks); b++) {
        hd_bank_memo memo = {0};
        for (int i = 0; i < 4000; i++) {
            hd_access access = {.kind = (uint8_t)(random_next(&seed) % 2),
                                .size = (uint8_t)(1U << random_next(&seed) % 5),
                                .shared_lanes = i % 3 ? HD_ALL_LANES : 0x00FF0FF0};
            uint64_t start = random_next(&seed) % 100, stride = random_next(&seed) % 3 * 7;
            for (uint32_t lane = 0; lane < HD_LANES; lane++)
                access.shared_offset[lane] = (uint32_t)(start + lane * stride) * access.size;
            access.shared_offset[9] += (uint32_t)(random_next(&seed) % 2 * 1024);
            hd_bank_cost recalled = hd_recall_shared_cost(&memo, &access, banks[b]);
            hd_bank_cost afresh = hd_shared_cost(&access, banks[b]);
            assert_memory_equal(&recalled, &afresh, sizeof afresh);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stride_conflicts_by_its_common_factor_with_the_banks),
        cmocka_unit_test(wide_accesses_go_in_halves_and_quarters),
        cmocka_unit_test(atomics_on_one_word_take_turns),
        cmocka_unit_test(random_accesses_cost_the_distinct_words_of_the_busiest_bank),
        cmocka_unit_test(remembered_costs_are_those_worked_out_afresh),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
