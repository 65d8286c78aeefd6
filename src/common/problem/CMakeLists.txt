psgd_module(problem USES psgd_options)
