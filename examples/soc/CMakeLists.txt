cmake_minimum_required(VERSION 3.22)
project(Soc C CXX)

if(NOT TARGET Heddle::tlm)
    find_package(Heddle REQUIRED COMPONENTS tlm)
endif()
add_executable(soc soc.cpp firmware.c)
set_source_files_properties(firmware.c PROPERTIES COMPILE_OPTIONS -ffreestanding)
target_link_libraries(soc PRIVATE Heddle::tlm)
