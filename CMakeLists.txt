cmake_minimum_required(VERSION 3.25)
project(psgd_mpi VERSION 0.1.0 LANGUAGES C CXX
  DESCRIPTION "Projective stochastic gradient solver for large ill-posed systems")

option(PSGD_WERROR "Treat warnings as errors" OFF)
option(PSGD_TESTS "Build the tests, examples and benchmarks" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno>)

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

foreach(folder base numerics job method protocol mpi storage loader plugin_api problem setup report)
  add_subdirectory(src/common/${folder})
endforeach()
add_subdirectory(src/master)
add_subdirectory(src/worker)
add_subdirectory(src/app)
