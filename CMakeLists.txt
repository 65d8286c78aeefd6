cmake_minimum_required(VERSION 3.25)
project(psgd_mpi VERSION 0.2.0 LANGUAGES C CXX
  DESCRIPTION "Projective stochastic gradient solver for large ill-posed systems")

option(PSGD_WERROR "Treat warnings as errors" OFF)
option(PSGD_TESTS "Build the tests and benchmarks" OFF)
option(PSGD_PYTHON "Build the Python package" ON)
option(PSGD_FUZZ "Build the libFuzzer target; needs Clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# With aligned loops, a kernel's speed does not move by 5% with unrelated code around it.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fno-math-errno;-falign-loops=32>")

# The program and the Python module share their object code, and so their results to the last bit.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

include(cmake/Dependencies.cmake)
include(cmake/Modules.cmake)

# Each folder of src/ with a CMakeLists.txt is a module.
file(GLOB_RECURSE modules CONFIGURE_DEPENDS src/*/CMakeLists.txt)
foreach(module ${modules})
  cmake_path(GET module PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
add_subdirectory(examples)
if(PSGD_PYTHON)
  add_subdirectory(python bindings)
endif()
include(cmake/Install.cmake)

if(PSGD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
