psgd_module(passes USES psgd_algorithm Eigen3::Eigen HIDES external::highway)
