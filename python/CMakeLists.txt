find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/psgd)
file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
Python_add_library(psgd_python MODULE WITH_SOABI ${sources})
set_target_properties(psgd_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH_USE_LINK_PATH ON)
target_compile_definitions(psgd_python PRIVATE PSGD_VERSION="${PROJECT_VERSION}")
target_link_libraries(psgd_python PRIVATE psgd_launch psgd_mpi psgd_arrays pybind11::headers psgd_warnings)

# PYTHONPATH=build/python then finds the package.
file(GLOB files CONFIGURE_DEPENDS psgd/*.py psgd/*.pyi psgd/py.typed)
file(MAKE_DIRECTORY ${package})
foreach(file ${files})
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()

function(psgd_install_package folder)
  install(TARGETS psgd_python LIBRARY DESTINATION ${folder} ${ARGN})
  install(FILES ${files} DESTINATION ${folder} ${ARGN})
endfunction()
psgd_install_package(lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages/psgd COMPONENT python)
psgd_install_package(lib/python3/dist-packages/psgd COMPONENT debian EXCLUDE_FROM_ALL)
if(SKBUILD)
  psgd_install_package(psgd COMPONENT wheel EXCLUDE_FROM_ALL)
  install(TARGETS psgd_program RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel EXCLUDE_FROM_ALL)
endif()

set(CPACK_INSTALL_CMAKE_PROJECTS
  ${PROJECT_BINARY_DIR} ${PROJECT_NAME} Unspecified / ${PROJECT_BINARY_DIR} ${PROJECT_NAME} debian / PARENT_SCOPE)
math(EXPR next_minor "${Python_VERSION_MINOR} + 1")
set(python_depends ", python3 (>= 3.${Python_VERSION_MINOR}), python3 (<< 3.${next_minor}), python3-numpy" PARENT_SCOPE)
