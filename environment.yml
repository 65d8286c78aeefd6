# For a cluster where you are not root; see docs/install.md.
name: psgd
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - fortran-compiler
  - cmake >=3.25
  - ninja
  - openmpi >=5
  - hdf5
  - hdf5-external-filter-plugins
  - libboost-devel
  - eigen
  - cli11
  - fast_float
  - fmt
  - libhwy
  - libmatio
  - libpng
  - libtiff
  - libzip
  - nlohmann_json
  - onednn
  - pybind11
  - python >=3.11
  - numpy
  - pip
  - scikit-build-core
  - tomlplusplus
  - xxhash
  - zlib
  # For the tests.
  - gtest
  - h5py
  - hdf5storage
  - mpi4py
  - pandas
  - pillow
  - pytest
  - scikit-learn
  - scipy
  - tifffile
