#include "base/divisor.h"
#include "tests/testing.h"

static void check(uint64_t number, hd_divisor divisor)
{
    assert_int_equal(hd_quotient(number, divisor), number / divisor.value);
    assert_int_equal(hd_remainder(number, divisor), number % divisor.value);
}

static void it_divides_exactly_up_to_its_limit(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 100000; i++) {
        const uint64_t most = UINT32_MAX >> random_between(&seed, 0, 31);
        const hd_divisor divisor = hd_divisor_of(random_between(&seed, 1, most));
        const uint64_t number = random_next(&seed) % divisor.inverse;
        const uint64_t multiple = number - number % divisor.value;
        check(number, divisor);
        check(multiple, divisor);
        check(multiple ? multiple - 1 : 0, divisor);
        check(divisor.inverse - 1, divisor);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_divides_exactly_up_to_its_limit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
