psgd_module(network USES psgd_problem psgd_tables HIDES external::highway Eigen3::Eigen)
