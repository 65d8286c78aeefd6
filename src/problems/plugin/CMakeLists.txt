psgd_module(plugin USES psgd_kind HIDES psgd::plugin ${CMAKE_DL_LIBS})
