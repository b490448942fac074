# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_HEDDLE_IS && cmake --build build
# heddle run --gpu build/gpu.yaml ../waves/transpose.yaml
cmake_minimum_required(VERSION 3.22)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(Components LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Heddle REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(SYSTEMC REQUIRED IMPORTED_TARGET systemc)
add_library(components MODULE delay.c sram.cpp)
target_link_libraries(components PRIVATE Heddle::plugin PkgConfig::SYSTEMC)
configure_file(gpu.yaml gpu.yaml COPYONLY) # it names the library from where it lies
