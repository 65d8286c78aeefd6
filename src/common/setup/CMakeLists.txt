psgd_module(setup USES psgd_problem
  HIDES psgd_arrays psgd_linear psgd_network psgd_tomography psgd_deblur psgd_plugin psgd_generators)
