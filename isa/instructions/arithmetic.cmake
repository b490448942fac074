# The families that only compute.
list(APPEND HEDDLE_FAMILIES
    integer carry logic fields floating approximate half compare select convert narrow)
target_sources(heddle_isa PRIVATE instructions/conversion.c)
