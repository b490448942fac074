pkg_check_modules(LZMA REQUIRED IMPORTED_TARGET GLOBAL liblzma)
find_package(Threads REQUIRED)

add_library(heddle_trace STATIC
    addresses.c decode.c header.c lines.c opcodes.c reader.c record.c scan.c tape.c warps.c)
target_link_libraries(heddle_trace PUBLIC heddle_base PRIVATE PkgConfig::LZMA Threads::Threads)
