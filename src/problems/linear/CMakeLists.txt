psgd_module(linear USES psgd_problem HIDES psgd_arrays)
