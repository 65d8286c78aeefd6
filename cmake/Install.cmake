include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/psgd)
install(TARGETS psgd_program)
install(TARGETS psgd_plugin_api EXPORT psgd_targets)
install(EXPORT psgd_targets NAMESPACE psgd:: DESTINATION ${package_folder})
install(DIRECTORY src/common/plugin_api/psgd DESTINATION include)
write_basic_package_version_file(psgdConfigVersion.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
install(FILES cmake/psgdConfig.cmake ${PROJECT_BINARY_DIR}/psgdConfigVersion.cmake
  DESTINATION ${package_folder})
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples jobs data TYPE DOC
  REGEX "/data/(mnist|gas)$|__pycache__|\\.out$" EXCLUDE)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME psgd-mpi)
set(CPACK_PACKAGE_CONTACT "The psgd_mpi project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS
  "openmpi-bin, libeigen3-dev, bitshuffle, hdf5-filter-plugin, hdf5-filter-plugin-blosc-serial${python_depends}")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cmake, g++, make")
include(CPack)
