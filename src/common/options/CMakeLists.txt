psgd_module(options USES psgd_base HIDES tomlplusplus::tomlplusplus external::xxhash)
