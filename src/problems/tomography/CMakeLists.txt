psgd_module(tomography USES psgd_kind psgd_sinograms HIDES psgd_arrays psgd_storage)
