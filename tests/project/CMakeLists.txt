heddle_python_test(layers test_layers.py)
heddle_python_test(stats_of_a_run test_stats_of_a_run.py HEDDLE=$<TARGET_FILE:heddle>)
