psgd_module(run USES psgd_options)
