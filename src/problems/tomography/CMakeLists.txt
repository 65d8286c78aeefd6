psgd_module(tomography USES psgd_kind HIDES psgd_arrays external::highway Eigen3::Eigen)
