psgd_module(kind USES psgd_problem psgd_report)
