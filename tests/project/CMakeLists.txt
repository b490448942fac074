heddle_python_test(layers test_layers.py)
heddle_python_test(stats_of_a_run test_stats_of_a_run.py HEDDLE=$<TARGET_FILE:heddle>)

# Loading SystemC takes a fifth of an empty run, and the command itself never needs it.
add_test(NAME command_without_systemc COMMAND ${CMAKE_READELF} --dynamic $<TARGET_FILE:heddle>)
set_tests_properties(command_without_systemc PROPERTIES
    PASS_REGULAR_EXPRESSION "NEEDED" FAIL_REGULAR_EXPRESSION "systemc")
