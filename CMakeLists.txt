cmake_minimum_required(VERSION 3.22)
project(Heddle VERSION 0.1.0 DESCRIPTION "A cycle-level GPU simulator" LANGUAGES C CXX)

option(HEDDLE_TESTS "Build the tests" ON)
option(HEDDLE_WERROR "Treat warnings as errors" OFF)
option(HEDDLE_SANITIZE "Build with ASan and UBSan" OFF)
option(HEDDLE_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

include(GNUInstallDirs)
include(cmake/Compiler.cmake)
find_package(PkgConfig REQUIRED)

foreach(folder base isa ports components waveforms platforms)
    add_subdirectory(${folder})
endforeach()

include(cmake/Install.cmake)
include(cmake/Package.cmake)

if(HEDDLE_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
