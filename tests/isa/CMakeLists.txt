add_library(isa_harness STATIC harness.c)
target_link_libraries(isa_harness PUBLIC heddle_isa PkgConfig::CMOCKA)

if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/arithmetic/CMakeLists.txt)
    add_subdirectory(arithmetic)
endif()
