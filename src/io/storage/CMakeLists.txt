psgd_module(storage USES psgd_run HIDES HDF5::HDF5 PNG::PNG TIFF::TIFF)
