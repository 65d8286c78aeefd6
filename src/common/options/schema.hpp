#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "options/option.hpp"

namespace psgd {

/// All the keys that a job may have.
struct Schema {
  std::vector<Option> options;  ///< in the order of the reference page
  /// For each kind, what it chooses for the keys that all kinds share.
  std::map<std::string, std::string, std::less<>> defaults_by_kind;

  /// The declaration of `key`, or of the open table that holds it. An empty `kind` matches any.
  [[nodiscard]] const Option* find(std::string_view key, std::string_view kind = "") const;

  /// The job reference, as Markdown.
  [[nodiscard]] std::string reference() const;
};

}  // namespace psgd
