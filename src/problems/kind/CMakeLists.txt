psgd_module(kind USES psgd_problem psgd_report HIDES psgd_arrays)
