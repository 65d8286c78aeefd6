psgd_module(variation USES psgd_prior psgd_algorithm HIDES external::highway)
