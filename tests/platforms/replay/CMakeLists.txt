foreach(name formats model runs)
    heddle_python_test(trace_${name} test_${name}.py HEDDLE=$<TARGET_FILE:heddle>
        HEDDLE_SANITIZE=$<BOOL:${HEDDLE_SANITIZE}>)
endforeach()
add_test(NAME example_trace COMMAND heddle run ${PROJECT_SOURCE_DIR}/examples/trace/kernelslist.g)
