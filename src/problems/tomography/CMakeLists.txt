psgd_module(tomography USES psgd_problem HIDES psgd_arrays external::highway Eigen3::Eigen)
