psgd_module(deblur USES psgd_problem HIDES psgd_arrays)
