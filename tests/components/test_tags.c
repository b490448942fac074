/* A set's search and its choice of a victim, against a plain list of lines by age. */
#include "components/tags.h"
#include "tests/testing.h"

enum { MOST_WAYS = 40 };

typedef struct {
    uint64_t addresses[MOST_WAYS]; /* the least recently used first */
    size_t count;
} plain_set;

/* Returns whether it was there. `evicted` is what made room for it, or 0. */
static bool use_plainly(plain_set *set, size_t ways, uint64_t address, uint64_t *evicted)
{
    size_t at = 0;
    while (at < set->count && set->addresses[at] != address)
        at++;
    const bool hits = at < set->count;
    *evicted = 0;
    if (!hits && set->count == ways)
        *evicted = set->addresses[at = 0];
    else if (!hits)
        set->count++;
    for (; at + 1 < set->count; at++)
        set->addresses[at] = set->addresses[at + 1];
    set->addresses[at] = address;
    return hits;
}

static void check_ways(size_t ways, uint64_t *seed)
{
    enum { SETS = 3 };
    hd_arena arena = {0};
    hd_tags tags;
    plain_set sets[SETS] = {0};
    assert_true(hd_tags_init(&tags, SETS * ways, ways, &arena));
    for (int i = 0; i < 2000; i++) {
        const uint64_t number = random_between(seed, 0, ways * 2 * SETS);
        const uint64_t address = HD_HEAP_BASE + number * HD_LINE;
        const uint32_t set = hd_tags_set(&tags, number);
        uint64_t evicted = 0;
        uint32_t line = hd_tags_find(&tags, set, address);
        assert_int_equal(line != HD_NO_LINE,
                         use_plainly(&sets[set >> tags.way_bits], ways, address, &evicted));
        if (line == HD_NO_LINE) {
            line = hd_tags_victim(&tags, set);
            assert_in_range(line, set, set + ways - 1);
            assert_int_equal(hd_tags_holds(&tags, line) ? hd_tags_address(&tags, line) : 0,
                             evicted);
            hd_tags_assign(&tags, line, address);
            memset(hd_tags_data(&tags, line), (uint8_t)number, HD_LINE);
        }
        assert_int_equal(hd_tags_data(&tags, line)[HD_LINE - 1], number);
        hd_tags_touch(&tags, line, false);
    }
    hd_arena_free(&arena);
}

static void any_number_of_ways_keeps_the_latest_lines_and_their_data(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (size_t ways = 1; ways <= MOST_WAYS; ways++)
        check_ways(ways, &seed);
}

static void a_set_of_pinned_lines_has_no_victim(void **state)
{
    (void)state;
    enum { WAYS = 5 };
    hd_arena arena = {0};
    hd_tags tags;
    assert_true(hd_tags_init(&tags, WAYS, WAYS, &arena));
    for (uint32_t line = 0; line < WAYS; line++) {
        assert_int_equal(hd_tags_victim(&tags, 0), line);
        hd_tags_assign(&tags, line, HD_HEAP_BASE + (line + 1ULL) * HD_LINE);
        hd_tags_touch(&tags, line, true);
    }
    assert_int_equal(hd_tags_victim(&tags, 0), HD_NO_LINE);
    hd_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_number_of_ways_keeps_the_latest_lines_and_their_data),
        cmocka_unit_test(a_set_of_pinned_lines_has_no_victim),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
