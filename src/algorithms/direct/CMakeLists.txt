psgd_module(direct USES psgd_passes)
