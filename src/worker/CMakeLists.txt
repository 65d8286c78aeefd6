psgd_module(worker USES psgd_protocol)
