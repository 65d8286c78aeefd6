psgd_module(solve USES psgd_algorithm psgd_kind psgd_prior
  HIDES psgd_master psgd_worker psgd_arrays psgd_catalog_entries external::xxhash)

# What the catalog lists: every kind, algorithm and prior, each a folder with a module of its name.
add_library(psgd_catalog_entries INTERFACE)
file(GLOB entries CONFIGURE_DEPENDS ../problems/* ../algorithms/* ../priors/*)
foreach(entry ${entries})
  cmake_path(GET entry FILENAME name)
  target_link_libraries(psgd_catalog_entries INTERFACE psgd_${name})
endforeach()
