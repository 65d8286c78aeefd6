#pragma once

#include <atomic>

#include "arrays.hpp"
#include "base/error.hpp"

namespace psgd {

/// What a run and the Python code that it calls know of each other.
struct Caller {
  /// Gets pairs of an exception and the text by which an Error names it.
  py::list raised;
  std::atomic<bool> is_interrupted{false};

  /// Keeps the exception. Ctrl-C and its like interrupt the run. It needs the interpreter's lock.
  Error failure(py::error_already_set& exception);
};

/// From a `psgd.Model`. Both it and the caller must outlive them.
Functions functions_of(py::handle model, Caller& caller);

}  // namespace psgd
