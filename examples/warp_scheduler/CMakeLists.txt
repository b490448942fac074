# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_HEDDLE_IS && cmake --build build
# heddle run --gpu build/gpu.yaml ../waves/transpose.yaml
cmake_minimum_required(VERSION 3.22)
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(MemoryFirst LANGUAGES C)

find_package(Heddle REQUIRED)
add_library(memory_first MODULE memory_first.c)
target_link_libraries(memory_first PRIVATE Heddle::plugin)
configure_file(gpu.yaml gpu.yaml COPYONLY) # it names the library from where it lies
