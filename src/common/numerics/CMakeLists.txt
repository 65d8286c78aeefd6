psgd_module(numerics USES psgd_base HIDES external::highway Eigen3::Eigen)
