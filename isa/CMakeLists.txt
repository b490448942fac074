add_library(heddle_isa STATIC
    forms.c levels.c names.c ptx.c types.c
    parse/expression.c parse/function.c parse/lexer.c parse/linkage.c parse/module.c parse/operand.c
    parse/scope.c parse/variable.c
    lower/accesses.c lower/allocate.c lower/atomics.c lower/batches.c lower/bundles.c
    lower/calls.c lower/control.c
    lower/emit.c lower/expand.c lower/flow.c lower/fold.c lower/fuse.c lower/kernel.c lower/loops.c
    lower/merge.c lower/moves.c lower/operands.c lower/order.c lower/overheads.c lower/predicate.c
    lower/price.c lower/recipes.c lower/registers.c lower/roles.c lower/schedule.c lower/select.c
    lower/services.c lower/simplify.c lower/sparse.c lower/stretch.c lower/survey.c lower/textures.c
    lower/spill.c lower/uniform.c lower/unroll.c lower/video.c lower/wmma.c
    run/atomic.c run/barrier.c run/batch.c run/block.c run/caller.c run/copies.c run/meeting.c
    run/paths.c run/report.c run/route.c
    texture/filter.c texture/footprint.c texture/handles.c texture/sample.c texture/surface.c
    instructions/conversion.c)
target_link_libraries(heddle_isa PUBLIC heddle_base m)

# A family is instructions/NAME.c. See instruction.h.
set(HEDDLE_FAMILIES move memory control exchange matrix fragments sparse texture asynchronous video
    assembled)
# The families that only compute.
set(arithmetic
    integer carry logic fields floating approximate half compare select convert narrow)
list(APPEND HEDDLE_FAMILIES ${arithmetic})

if(HEDDLE_SANITIZE OR HEDDLE_SANITIZE_THREADS)
    # Instrumented loops do not vectorise, and optimising hundreds of them takes minutes.
    list(TRANSFORM arithmetic REPLACE ".+" "instructions/\\0.c")
    set_source_files_properties(${arithmetic} PROPERTIES COMPILE_OPTIONS -Og)
endif()

list(TRANSFORM HEDDLE_FAMILIES REPLACE ".+" "instructions/\\0.c" OUTPUT_VARIABLE family_files)
list(TRANSFORM HEDDLE_FAMILIES REPLACE ".+" "X(\\0, level)" OUTPUT_VARIABLE family_list)
list(JOIN family_list " " family_list)
file(CONFIGURE OUTPUT generated/isa/families.h
    CONTENT "#define HD_FAMILIES(X, level) @family_list@\n" @ONLY)
target_include_directories(heddle_isa PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

# Compiles every family for one vector level, with the given options.
function(heddle_vector_level level)
    add_library(heddle_isa_${level} OBJECT ${family_files})
    target_link_libraries(heddle_isa_${level} PRIVATE heddle_base)
    target_compile_definitions(heddle_isa_${level} PRIVATE HD_LEVEL=${level})
    target_compile_options(heddle_isa_${level} PRIVATE -fno-math-errno -fno-trapping-math ${ARGN})
    target_sources(heddle_isa PRIVATE $<TARGET_OBJECTS:heddle_isa_${level}>)
endfunction()

heddle_vector_level(portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    heddle_vector_level(avx2 -march=x86-64-v3)
    heddle_vector_level(avx512 -march=x86-64-v4 -mprefer-vector-width=512)
endif()

add_subdirectory(trace)
