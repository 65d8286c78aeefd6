file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(psgd_program ${sources})
set_target_properties(psgd_program PROPERTIES OUTPUT_NAME psgd_mpi INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_definitions(psgd_program PRIVATE PSGD_VERSION="${PROJECT_VERSION}")
target_link_libraries(psgd_program PRIVATE psgd_launch psgd_mpi psgd_generators psgd_text CLI11::CLI11
  psgd_warnings)
