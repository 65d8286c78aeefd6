psgd_module(worker USES psgd_algorithm)
