file(GLOB sources CONFIGURE_DEPENDS tools/*.cc)
add_executable(parallax-bench ${sources})
target_include_directories(parallax-bench PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(parallax-bench PRIVATE document CLI11::CLI11)

add_custom_target(bench_tools DEPENDS parallax-bench)
