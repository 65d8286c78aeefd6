psgd_module(options USES psgd_numerics HIDES tomlplusplus::tomlplusplus )
