psgd_module(arrays USES psgd_options psgd_text
  HIDES psgd_storage PNG::PNG TIFF::TIFF external::matio external::zip ZLIB::ZLIB)
