psgd_module(job USES psgd_base HIDES tomlplusplus::tomlplusplus external::xxhash)
