# shellcheck shell=bash
# Sourced by the other scripts: what they need from Debian 12, and how they get it.

# shellcheck disable=SC2034
build_packages=(
  g++ gfortran make cmake ninja-build pkg-config openmpi-bin libopenmpi-dev libhdf5-dev
  libboost-serialization-dev libeigen3-dev libcli11-dev libdnnl-dev libfast-float-dev libfmt-dev
  libhwy-dev libmatio-dev libpng-dev libtiff-dev libtomlplusplus-dev
  libxxhash-dev libzip-dev nlohmann-json3-dev zlib1g-dev pybind11-dev python3-dev python3-numpy
  bitshuffle hdf5-filter-plugin hdf5-filter-plugin-blosc-serial # HDF5 filters; the first has LZF too
)
# shellcheck disable=SC2034
test_packages=(
  libgtest-dev dataset-fashion-mnist chromium git dpkg-dev file iproute2 python3-h5py python3-pil
  python3-hdf5storage python3-pandas python3-pytest python3-scipy python3-tifffile
  python3-mpi4py python3-sklearn python3-venv

)

# An active environment from environment.yml brings its own libraries.
in_conda_environment() {
  [[ -n ${CONDA_PREFIX:-} && -e $CONDA_PREFIX/include/hwy/highway.h && -e $CONDA_PREFIX/include/mpi.h ]]
}

# The interpreter that those packages serve, whichever comes first on the PATH.
packaged_python() {
  if ! in_conda_environment && [[ -x /usr/bin/python3 ]]; then echo /usr/bin/python3; else command -v python3; fi
}

python_release() { "$(packaged_python)" -c 'import sys; print("%d.%d" % sys.version_info[:2])'; }

install_packages() {
  if in_conda_environment; then return; fi
  if ! command -v apt-get >/dev/null; then
    echo "This is no Debian system. It needs the equivalents of these packages, or environment.yml:" >&2
    echo "  $*" >&2
    return
  fi
  local missing=() package
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  if ((${#missing[@]} == 0)); then return; fi
  local as_root=()
  if ((EUID != 0)); then as_root=(sudo); fi
  echo "Installing ${missing[*]}" >&2
  if ! "${as_root[@]}" apt-get update -qq ||
    ! "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null; then
    echo "These packages are missing, and could not be installed: ${missing[*]}" >&2
    echo "Ask for them, or use environment.yml, which needs no root (docs/install.md)." >&2
    exit 1
  fi
}

# Fills a folder with packages from conda-forge, and anew when their list changes.
provide() {
  local folder=$1
  shift
  [[ -f $folder/wanted && $(<"$folder/wanted") == "$*" ]] && return
  if ! command -v micromamba >/dev/null; then
    echo "These come from conda-forge, so install micromamba first: $*" >&2
    exit 1
  fi
  micromamba create -q -y -p "$(realpath -m "$folder")" -c conda-forge "$@"
  echo "$*" >"$folder/wanted"
}

# Open MPI refuses root, and more ranks than cores, unless it is told.
allow_any_mpirun() {
  export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
}
