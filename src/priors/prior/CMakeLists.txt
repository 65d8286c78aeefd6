psgd_module(prior USES psgd_problem)
