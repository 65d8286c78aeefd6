psgd_module(storage USES psgd_method psgd_job HIDES HDF5::HDF5 PNG::PNG TIFF::TIFF)
