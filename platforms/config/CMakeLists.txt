pkg_check_modules(YAML REQUIRED IMPORTED_TARGET GLOBAL yaml-0.1)

# Each preset becomes a row {name, text}, so that the library needs no data folder.
file(GLOB presets CONFIGURE_DEPENDS presets/*.yaml)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${presets})
set(rows "")
foreach(preset ${presets})
    cmake_path(GET preset STEM name)
    file(READ ${preset} text HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" text "${text}")
    string(APPEND rows "{\"${name}\", \"${text}\"},\n")
endforeach()
file(CONFIGURE OUTPUT presets.inc CONTENT "${rows}" @ONLY)

add_library(heddle_config STATIC config.c config_file.c config_text.c document.c file.c plugin_library.c
    plugins.c presets.c suggestion.c)
target_include_directories(heddle_config PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(heddle_config PUBLIC heddle_ports PRIVATE PkgConfig::YAML ${CMAKE_DL_LIBS})
