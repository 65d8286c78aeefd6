psgd_module(loader USES psgd_job psgd_numerics
  HIDES psgd_storage FastFloat::fast_float ZLIB::ZLIB PNG::PNG TIFF::TIFF external::matio external::zip)
