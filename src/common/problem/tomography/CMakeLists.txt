psgd_module(tomography USES psgd_problem HIDES psgd_loader external::highway Eigen3::Eigen)
