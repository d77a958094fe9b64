# One test program per folder; ctest runs each as a whole.
add_custom_target(unit_tests)

function(parallax_test folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cc)
  add_executable(${folder}_test ${sources} ../../src/empty.cc)
  target_include_directories(${folder}_test PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_options(${folder}_test PRIVATE -O1)
  target_compile_definitions(${folder}_test PRIVATE TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
  target_link_libraries(${folder}_test PRIVATE ${ARGN} GTest::gtest_main)
  add_test(NAME ${folder} COMMAND ${folder}_test)
  add_dependencies(unit_tests ${folder}_test)
endfunction()

parallax_test(document document simdjson::simdjson)
parallax_test(import import)
parallax_test(storage lake rocksdb)
parallax_test(query engine lang_tsql duckdb)
parallax_test(wire api_cosmos)
