add_library(psgd_plugin_api INTERFACE)
add_library(psgd::plugin ALIAS psgd_plugin_api)
set_target_properties(psgd_plugin_api PROPERTIES EXPORT_NAME plugin)
target_include_directories(psgd_plugin_api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
target_link_libraries(psgd_plugin_api INTERFACE $<BUILD_INTERFACE:Eigen3::Eigen>)
