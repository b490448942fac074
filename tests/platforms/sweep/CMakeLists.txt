set(heddle HEDDLE=$<TARGET_FILE:heddle>)
foreach(part spec runs slurm)
    heddle_python_test(sweep_${part} test_sweep_${part}.py ${heddle}
        PLUGINS=$<TARGET_FILE:test_plugins>)
endforeach()
heddle_python_test(sweep_report test_sweep_report.py ${heddle}
    PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../report)

# A sanitized libcudart cannot be loaded into a program that nvcc builds plainly.
set(nvcc "")
if(TARGET heddle_cudart13 AND HEDDLE_NVCC AND NOT HEDDLE_SANITIZE)
    set(nvcc ${HEDDLE_NVCC})
endif()
heddle_python_test(sweep_cuda test_sweep_cuda.py ${heddle} NVCC=${nvcc})
