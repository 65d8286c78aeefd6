psgd_module(function USES psgd_kind HIDES psgd_arrays)
