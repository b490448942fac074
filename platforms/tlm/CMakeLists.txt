pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET GLOBAL systemc)

set(c_sources commands.c device.c dram_timer.c registers.c tracer.c)
add_library(heddle_tlm SHARED ${c_sources}
    approximate.cpp config.cpp dram.cpp gpu.cpp initiator.cpp loose.cpp master.cpp trace.cpp)
# SystemC's headers cost the compiler and clang-tidy far more than these files do: read them once.
set_target_properties(heddle_tlm PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(${c_sources} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# SystemC's reports hold __FILE__, which must not name the checkout.
target_compile_options(heddle_tlm PRIVATE "-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=")
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(heddle_tlm PUBLIC PkgConfig::SYSTEMC PRIVATE heddle_run heddle_gpu)
target_link_options(heddle_tlm PRIVATE LINKER:--version-script=${exports},-z,defs)
target_compile_features(heddle_tlm INTERFACE cxx_std_17)
target_include_directories(heddle_tlm INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
set_target_properties(heddle_tlm PROPERTIES
    OUTPUT_NAME heddle-tlm EXPORT_NAME tlm LINK_DEPENDS ${exports} VISIBILITY_INLINES_HIDDEN ON
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_library(Heddle::tlm ALIAS heddle_tlm)
install(TARGETS heddle_tlm EXPORT Heddle LIBRARY)
