cmake_minimum_required(VERSION 3.30)
project(parallax VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -g1 -DNDEBUG")
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_LINKER_TYPE MOLD)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Designated initializers may leave out members that have defaults.
add_compile_options(-Wall -Wextra -Werror -Wno-missing-field-initializers)

include(cmake/dependencies.cmake)
enable_testing()
add_subdirectory(src)
add_subdirectory(tests/unit)
add_subdirectory(bench)
