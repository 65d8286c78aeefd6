psgd_module(passes USES psgd_algorithm)
