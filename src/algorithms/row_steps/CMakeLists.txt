psgd_module(row_steps USES psgd_stepping)
