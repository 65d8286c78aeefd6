psgd_module(network USES psgd_problem psgd_loader HIDES external::highway Eigen3::Eigen)
