psgd_module(linear USES psgd_kind HIDES psgd_arrays psgd_function)
