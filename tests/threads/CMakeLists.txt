heddle_test(threads_engine test_engine.c LIBRARIES heddle_ports)
heddle_test(threads_headcount test_headcount.c LIBRARIES heddle_ports)
heddle_test(threads_gpu test_gpu.c LIBRARIES heddle_rig)
heddle_test(threads_random_machines test_random_machines.c LIBRARIES heddle_rig)
set(helpers ${PROJECT_SOURCE_DIR}/tests/platforms)
heddle_python_test(threads_command test_threaded_runs.py HEDDLE=$<TARGET_FILE:heddle>
    PLUGINS=$<TARGET_FILE:test_plugins>
    PYTHONPATH=${helpers}/cli:${helpers}/plugins:${helpers}/replay)

# What tests/project/check_races builds.
add_custom_target(threads_tests)
add_dependencies(threads_tests
    test_threads_engine test_threads_headcount test_threads_gpu test_threads_random_machines
    test_plugins heddle heddle-hdf5)
