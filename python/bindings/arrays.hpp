#pragma once

#include <pybind11/pybind11.h>

#include "numerics/payload.hpp"
#include "options/inputs.hpp"

// Arrays cross by Python's own protocols and not by NumPy's C interface, so one build serves every
// NumPy.
namespace psgd {

namespace py = pybind11;

/// What `numpy.asarray` takes without a copy.
struct Numbers {
  Payload payload;
  Shape shape;
};

inline Numbers numbers_of(const std::vector<double>& list) {
  return {Payload(Vector::copy_of(view_of(list))), {list.size()}};
}

/// It points into the NumPy array.
MemoryArray memory_array(py::handle array);

/// From a NumPy array, or a `Sparse` or a `Table` of psgd._inputs.
Input data_input(py::handle value);

void define_numbers(py::module_& module);

}  // namespace psgd
