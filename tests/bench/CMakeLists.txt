heddle_python_test(bench test_bench.py)
