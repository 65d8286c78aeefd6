#pragma once

#include <pybind11/pybind11.h>

namespace psgd {

/// A `RunRecord`: what a `psgd.Result` is made of.
void define_record(pybind11::module_& module);

}  // namespace psgd
