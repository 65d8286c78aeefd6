psgd_module(full_steps USES psgd_algorithm HIDES psgd_stepping psgd_passes)
