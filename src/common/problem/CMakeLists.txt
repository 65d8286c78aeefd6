psgd_module(problem USES psgd_method psgd_options)
