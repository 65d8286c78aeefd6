psgd_module(method USES psgd_numerics)
