# Language, warnings and code generation, the same for every target.

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17) # what Debian's SystemC was built with
set(CMAKE_CXX_EXTENSIONS OFF) # so that the standard is spelt out, for clang-tidy too
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wwrite-strings
    "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
    -ffp-contract=off) # PTX says where operations fuse
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    add_compile_options(-march=x86-64-v2) # counting bits is everywhere, and needs its instruction
    # Or GCC copies a line with `rep movs`, which takes longer to start than memcpy takes in all.
    add_compile_options("$<$<C_COMPILER_ID:GNU>:-mstringop-strategy=libcall>")
endif()
if(HEDDLE_WERROR)
    add_compile_options(-Werror)
endif()
if(HEDDLE_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    # Assertions on and line numbers in reports; -O3 would only take longer to compile.
    add_compile_options(-UNDEBUG "$<$<CONFIG:Release>:-O1;-g1>")
    add_link_options(-fsanitize=address,undefined)
elseif(HEDDLE_SANITIZE_THREADS)
    add_compile_options(-fsanitize=thread -UNDEBUG "$<$<CONFIG:Release>:-O1;-g1>")
    add_link_options(-fsanitize=thread)
endif()
# libsystemc wants an sc_main and is slow to start, so only the programs that use it may link it.
add_link_options(LINKER:--as-needed)
