set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/plugins)

function(psgd_example name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE psgd::plugin ${ARGN})
endfunction()

psgd_example(curve_fit curve_fit/curve_fit.cpp psgd_warnings)
psgd_example(elliptic elliptic/elliptic.cpp psgd_warnings)
psgd_example(sleep sleep/sleep.c psgd_warnings)

include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  psgd_example(curve_fit_fortran curve_fit_fortran/curve_fit.f90)
endif()
