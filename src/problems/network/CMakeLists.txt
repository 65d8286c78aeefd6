psgd_module(network USES psgd_kind psgd_tables HIDES external::highway Eigen3::Eigen)
