psgd_module(text USES psgd_numerics HIDES FastFloat::fast_float ZLIB::ZLIB)
