#pragma once

#include <functional>

#include "problem/draft.hpp"

namespace psgd {

/// A value of `prior.kind`.
struct Prior {
  std::string name;
  std::vector<Option> options;  ///< priors may share some
  PriorTraits traits;
  /// Changes the loaded problem into the one with this prior. All ranks call it at once.
  std::function<void(Choices&, Problem&, Collective&)> apply;
  /// Empty, or the one method that can serve it, and that serves no other.
  std::string only_method;
};

}  // namespace psgd
