psgd_module(master USES psgd_algorithm)
