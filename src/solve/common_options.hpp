#pragma once

#include "options/option.hpp"

namespace psgd {

struct CatalogNames {
  std::vector<std::string> kinds;
  std::vector<std::string> methods;
  std::vector<std::string> priors;
  std::vector<std::string> inverse_kinds;
  std::vector<std::string> estimating_kinds;
};

/// The keys that belong to no one kind, method or prior.
std::vector<Option> common_options(const CatalogNames& names);

}  // namespace psgd
