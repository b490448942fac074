pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# heddle_test(NAME SOURCE... LIBRARIES LIBRARY...): one cmocka program.
function(heddle_test name)
    cmake_parse_arguments(PARSE_ARGV 1 TEST "" "" LIBRARIES)
    add_executable(test_${name} ${TEST_UNPARSED_ARGUMENTS})
    target_link_libraries(test_${name} PRIVATE ${TEST_LIBRARIES} PkgConfig::CMOCKA)
    target_compile_definitions(test_${name} PRIVATE HD_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    add_test(NAME ${name} COMMAND test_${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# The system's Python first: the one on PATH may not see the distribution's h5py.
find_program(HEDDLE_PYTHON python3 HINTS /usr/bin REQUIRED)

# heddle_python_test(NAME SCRIPT [VARIABLE=VALUE...]): one unittest script. Status 77 is a skip.
function(heddle_python_test name script)
    add_test(NAME ${name} COMMAND ${HEDDLE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 SKIP_RETURN_CODE 77 ENVIRONMENT "${ARGN}"
        ENVIRONMENT_MODIFICATION PYTHONPATH=path_list_append:${PROJECT_SOURCE_DIR}/tests)
endfunction()

foreach(folder base isa ports components waveforms platforms/config platforms/gpu platforms/cli
        platforms/report platforms/replay platforms/cuda platforms/gpgpusim platforms/plugins
        platforms/sweep platforms/tlm threads presets accuracy bench formats fuzz project)
    add_subdirectory(${folder})
endforeach()
