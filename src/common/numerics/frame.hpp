#pragma once

#include "numerics/array.hpp"

namespace psgd {

/// The part of an unknown that the user gets, where the model reaches beyond it.
struct Frame {
  Shape whole;
  Box box;

  [[nodiscard]] Vector cropped(View values) const;
  /// The inverse, with what lies outside mirrored from within.
  [[nodiscard]] Vector extended(View values) const;
};

}  // namespace psgd
