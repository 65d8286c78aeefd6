find_package(GTest REQUIRED)
include(GoogleTest)

add_library(psgd_test_support STATIC support/inputs.cpp)
target_include_directories(psgd_test_support PUBLIC .)
target_link_libraries(psgd_test_support PUBLIC psgd_solve psgd_row_steps PRIVATE psgd_warnings)

add_library(psgd_fuzz_targets STATIC fuzz/readers.cpp)
target_link_libraries(psgd_fuzz_targets PRIVATE psgd_solve psgd_tables psgd_warnings)
if(PSGD_FUZZ)
  add_executable(fuzz_readers fuzz/readers.cpp)
  target_link_libraries(fuzz_readers PRIVATE psgd_solve psgd_tables)
  target_link_options(fuzz_readers PRIVATE -fsanitize=fuzzer)
endif()

file(GLOB sources CONFIGURE_DEPENDS unit/*.cpp protocol/*.cpp library/*.cpp)
add_executable(psgd_tests ${sources})
target_compile_options(psgd_tests PRIVATE -O1)
target_link_libraries(psgd_tests PRIVATE psgd_test_support psgd_fuzz_targets psgd_tomography psgd_generators psgd_variation
  psgd_launch external::highway Eigen3::Eigen GTest::gtest_main psgd_warnings)
gtest_discover_tests(psgd_tests DISCOVERY_MODE PRE_TEST)

set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)
foreach(plugin faulty nist coupled)
  add_library(${plugin} MODULE support/${plugin}_plugin.cpp)
  target_link_libraries(${plugin} PRIVATE psgd::plugin psgd_warnings)
endforeach()

add_library(interface_1 MODULE support/interface_1/decay.cpp)
target_include_directories(interface_1 SYSTEM PRIVATE support/interface_1)
target_link_libraries(interface_1 PRIVATE Eigen3::Eigen psgd_warnings)
