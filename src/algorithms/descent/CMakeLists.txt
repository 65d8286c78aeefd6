psgd_module(descent USES psgd_passes)
