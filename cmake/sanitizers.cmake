# Instruments every target for SANITIZERS, as Clang's -fsanitize spells them. See docs/testing.md.
set(instrumentation -fsanitize=${SANITIZERS} -pthread)
# Unoptimised code compiles several times as fast, and keeps every access for the sanitizers to see.
set(flags ${instrumentation} -O0 -gline-tables-only -w -DNDEBUG -D_GLIBCXX_ASSERTIONS)
if(SANITIZERS MATCHES fuzzer)
  list(APPEND flags -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/unguided.txt)
endif()

file(CONFIGURE OUTPUT standard_headers.cc CONTENT "")
add_library(standard_headers OBJECT ${PROJECT_BINARY_DIR}/standard_headers.cc)
target_compile_options(standard_headers PRIVATE ${flags})
separate_arguments(STANDARD_HEADERS)
list(TRANSFORM STANDARD_HEADERS REPLACE ".+" "<\\0>")
target_precompile_headers(standard_headers PRIVATE ${STANDARD_HEADERS})

get_property(folders DIRECTORY PROPERTY SUBDIRECTORIES)
foreach(folder ${folders})
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    get_target_property(type ${target} TYPE)
    if(type MATCHES "EXECUTABLE|STATIC_LIBRARY|OBJECT_LIBRARY")
      target_compile_options(${target} PRIVATE ${flags})
      target_link_options(${target} PRIVATE ${instrumentation})
      target_precompile_headers(${target} REUSE_FROM standard_headers)
    elseif(type STREQUAL MODULE_LIBRARY)
      target_compile_options(${target} PRIVATE -w)  # The warning options are GCC's.
    endif()
  endforeach()
endforeach()
