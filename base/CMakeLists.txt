add_library(heddle_base STATIC arena.c error.c list.c pages.c)
target_include_directories(heddle_base PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
