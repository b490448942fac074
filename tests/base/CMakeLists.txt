heddle_test(divisor test_divisor.c LIBRARIES heddle_base)
