psgd_module(problem USES psgd_method psgd_job)
foreach(kind linear network tomography deblur plugin prior)
  add_subdirectory(${kind})
endforeach()
