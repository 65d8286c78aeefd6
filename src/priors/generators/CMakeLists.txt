psgd_module(generators USES psgd_prior HIDES psgd_storage Eigen3::Eigen external::dnnl ${CMAKE_DL_LIBS})
