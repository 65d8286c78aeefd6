# find_package(psgd) gives the target psgd::plugin.
if(TARGET psgd::plugin)
  return()
endif()
include(${CMAKE_CURRENT_LIST_DIR}/psgd_targets.cmake)

# Only the C++ header needs Eigen.
if(CMAKE_CXX_COMPILER_LOADED)
  find_package(Eigen3 QUIET NO_MODULE)
  set_property(TARGET psgd::plugin APPEND PROPERTY INTERFACE_COMPILE_FEATURES cxx_std_17)
  if(TARGET Eigen3::Eigen)
    set_property(TARGET psgd::plugin APPEND PROPERTY INTERFACE_LINK_LIBRARIES Eigen3::Eigen)
  endif()
endif()
