psgd_module(projection USES psgd_numerics HIDES external::highway)
