# The families that only compute.
list(APPEND HEDDLE_FAMILIES)
