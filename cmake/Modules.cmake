# psgd_module(NAME [USES public...] [HIDES private...]) makes the current folder the library
# psgd_NAME. Its headers are found as "NAME/..." by the targets that link it, and by those that
# link one which USES it. What it HIDES stays out of their reach.
function(psgd_module name)
  cmake_parse_arguments(ARG "" "" "USES;HIDES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  set(root ${PROJECT_BINARY_DIR}/modules/${name})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${name} SYMBOLIC)
  if(NOT sources)
    add_library(psgd_${name} INTERFACE)
    target_include_directories(psgd_${name} INTERFACE ${root})
    target_link_libraries(psgd_${name} INTERFACE ${ARG_USES})
    return()
  endif()
  add_library(psgd_${name} STATIC ${sources})
  target_include_directories(psgd_${name} PUBLIC ${root})
  target_link_libraries(psgd_${name} PUBLIC ${ARG_USES} PRIVATE ${ARG_HIDES} psgd_warnings)
endfunction()

add_library(psgd_warnings INTERFACE)
target_compile_options(psgd_warnings INTERFACE
  -Wall -Wextra -Wpedantic -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers
  $<$<BOOL:${PSGD_WERROR}>:-Werror>)
# False alarms of GCC's optimiser: at each move of a std::variant that holds vectors, and in
# version 12 at each "literal" + std::string.
target_compile_options(psgd_warnings INTERFACE
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-restrict>")
