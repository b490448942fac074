# cmake -S . -B build -DCMAKE_PREFIX_PATH=WHERE_HEDDLE_IS && cmake --build build && build/squares
cmake_minimum_required(VERSION 3.22)
project(Squares LANGUAGES C)

find_package(Heddle REQUIRED)
add_executable(squares squares.c)
target_link_libraries(squares PRIVATE Heddle::heddle)
