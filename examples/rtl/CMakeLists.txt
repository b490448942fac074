# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_HEDDLE_IS && cmake --build build
# heddle run --gpu build/gpu.yaml --waves rtl.fst ../waves/transpose.yaml && gtkwave rtl.gtkw
cmake_minimum_required(VERSION 3.22)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(Regulator LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(Heddle REQUIRED)
find_package(verilator REQUIRED)
add_library(regulator MODULE regulator.cpp)
verilate(regulator SOURCES regulator.v VERILATOR_ARGS -Wall)
target_link_libraries(regulator PRIVATE Heddle::plugin)
configure_file(gpu.yaml gpu.yaml COPYONLY) # it names the library from where it lies
