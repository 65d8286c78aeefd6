psgd_module(launch USES psgd_solve psgd_storage)
