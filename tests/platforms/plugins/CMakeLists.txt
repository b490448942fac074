# Built as a user's would be: from the public headers alone.
set(examples ${PROJECT_SOURCE_DIR}/examples)
add_library(test_plugins MODULE components.c mistakes.c policies.c ${examples}/components/delay.c
    ${examples}/warp_scheduler/memory_first.c)
target_link_libraries(test_plugins PRIVATE Heddle::plugin)

pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET systemc)
add_library(test_sc_plugins MODULE ${examples}/components/sram.cpp relay.cpp)
set_target_properties(test_sc_plugins PROPERTIES UNITY_BUILD ON) # as for heddle_tlm
target_link_libraries(test_sc_plugins PRIVATE Heddle::plugin PkgConfig::SYSTEMC)

foreach(name components configuration policies)
    heddle_python_test(plugin_${name} test_${name}.py
        PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../cli:${CMAKE_CURRENT_SOURCE_DIR}/../replay
        HEDDLE=$<TARGET_FILE:heddle> GUEST=$<TARGET_FILE:cli_guest>
        PLUGINS=$<TARGET_FILE:test_plugins> SC_PLUGINS=$<TARGET_FILE:test_sc_plugins>)
endforeach()

heddle_test(plugin_api test_api.c LIBRARIES heddle_scratch heddle_gpu)
target_compile_definitions(test_plugin_api PRIVATE
    PLUGINS="$<TARGET_FILE:test_plugins>" SC_PLUGINS="$<TARGET_FILE:test_sc_plugins>")
add_dependencies(test_plugin_api test_plugins test_sc_plugins)
