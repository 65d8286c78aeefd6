psgd_module(tables USES psgd_arrays)
