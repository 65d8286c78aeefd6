psgd_module(sinograms USES psgd_projection HIDES Eigen3::Eigen)
