psgd_module(storage USES psgd_method psgd_options HIDES HDF5::HDF5 PNG::PNG TIFF::TIFF)
