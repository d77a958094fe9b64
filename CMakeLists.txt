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
# A folder's files are compiled in batches, so the names private to each must differ.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 12)
set(CMAKE_UNITY_BUILD_RELOCATABLE ON)  # So that checkouts can share a compiler cache.
add_compile_options(-Wall -Wextra -Werror
  -Wno-missing-field-initializers  # Designated initializers may leave out members that have defaults.
  -Wno-subobject-linkage  # It takes a file in a batch for a header.
  -Wno-maybe-uninitialized)  # Its false alarms in the standard library come and go with inlining.
# conda's libstdc++ is set up for an old glibc, where every timed wait follows the wall clock.
add_compile_definitions(_GLIBCXX_USE_PTHREAD_COND_CLOCKWAIT=1)

include(cmake/dependencies.cmake)
enable_testing()
add_subdirectory(src)
add_subdirectory(tests/unit)
add_subdirectory(tests/fuzz)
add_subdirectory(bench)
if(SANITIZERS)
  include(cmake/sanitizers.cmake)
endif()
