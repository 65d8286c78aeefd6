psgd_module(master USES psgd_protocol)
