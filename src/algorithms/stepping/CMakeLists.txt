psgd_module(stepping USES psgd_algorithm)
