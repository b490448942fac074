set(heddle HEDDLE=$<TARGET_FILE:heddle>)
heddle_python_test(report_findings test_findings.py ${heddle})
heddle_python_test(report_files test_files.py ${heddle})
heddle_python_test(report_runs test_real_runs.py ${heddle})

# Chromium is slow to start, so each page is a test of its own.
foreach(page ProfiledPage HostilePage ComparisonPage LargePage OddPages)
    heddle_python_test(report_${page} test_page.py ${heddle} PAGE=${page}
        HAS_CHARTS=$<BOOL:${HEDDLE_DYGRAPHS}>)
endforeach()

# A sanitized libcudart cannot be loaded into a program that nvcc builds plainly.
set(nvcc "")
if(TARGET heddle_cudart13 AND HEDDLE_NVCC AND NOT HEDDLE_SANITIZE)
    set(nvcc ${HEDDLE_NVCC})
endif()
foreach(workload transpose pointer_chase spmv_csr)
    heddle_python_test(report_${workload} test_workloads.py ${heddle} NVCC=${nvcc}
        WORKLOAD=${workload})
endforeach()
