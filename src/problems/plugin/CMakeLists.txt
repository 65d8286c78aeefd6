psgd_module(plugin USES psgd_problem HIDES psgd::plugin ${CMAKE_DL_LIBS})
