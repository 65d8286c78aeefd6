psgd_module(algorithm USES psgd_protocol psgd_run)
