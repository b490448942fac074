# The families that only compute.
set(arithmetic
    integer carry logic fields floating approximate half compare select convert narrow)
list(APPEND HEDDLE_FAMILIES ${arithmetic})
target_sources(heddle_isa PRIVATE instructions/conversion.c)

if(HEDDLE_SANITIZE OR HEDDLE_SANITIZE_THREADS)
    # Instrumented loops do not vectorise, and optimising hundreds of them takes minutes.
    list(TRANSFORM arithmetic REPLACE ".+" "instructions/\\0.c")
    set_source_files_properties(${arithmetic} PROPERTIES COMPILE_OPTIONS -Og)
endif()
