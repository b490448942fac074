add_library(heddle_waves STATIC layout.c path.c signals.c vcd.c watcher.c waves.c)
target_link_libraries(heddle_waves PUBLIC heddle_ports PRIVATE m)

# No distribution has GTKWave's writer as a library, but Verilator installs its source.
find_path(HEDDLE_FSTAPI_DIR fstapi.c PATHS /usr /usr/local $ENV{VERILATOR_ROOT}
    PATH_SUFFIXES share/verilator/include/gtkwave include/gtkwave
    DOC "The folder with GTKWave's fstapi.c, for --waves F.fst")
if(NOT EXISTS ${HEDDLE_FSTAPI_DIR}/fstapi.c)
    message(STATUS "No fstapi (from the verilator package): waveforms will be VCD only")
    return()
endif()

pkg_check_modules(FST_CODECS REQUIRED IMPORTED_TARGET zlib liblz4)
add_library(heddle_fstapi STATIC ${HEDDLE_FSTAPI_DIR}/fstapi.c ${HEDDLE_FSTAPI_DIR}/fastlz.c)
target_compile_definitions(heddle_fstapi PRIVATE FST_CONFIG_INCLUDE="fst_config.h")
target_compile_options(heddle_fstapi PRIVATE -w -O2 -fno-sanitize=all)
target_include_directories(heddle_fstapi SYSTEM INTERFACE ${HEDDLE_FSTAPI_DIR})
target_link_libraries(heddle_fstapi PUBLIC PkgConfig::FST_CODECS)

target_sources(heddle_waves PRIVATE fst.c)
target_compile_definitions(heddle_waves PRIVATE HD_HAS_FST)
target_link_libraries(heddle_waves PRIVATE heddle_fstapi)
