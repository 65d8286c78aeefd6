psgd_module(text USES psgd_options HIDES FastFloat::fast_float ZLIB::ZLIB)
