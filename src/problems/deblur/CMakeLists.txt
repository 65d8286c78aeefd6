psgd_module(deblur USES psgd_kind HIDES psgd_arrays)
