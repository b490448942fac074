foreach(part crossbar dram l1 l2 shared_memory tags warp_scheduler)
    heddle_test(${part} test_${part}.c LIBRARIES heddle_components)
endforeach()
