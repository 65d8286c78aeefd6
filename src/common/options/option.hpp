#pragma once

#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "options/value.hpp"

namespace psgd {

/// The forms that a value may take; an option accepts any union of them.
namespace form {
enum : unsigned {
  flag = 1U << 0U,
  off = 1U << 1U,  ///< only `false`
  integer = 1U << 2U,
  number = 1U << 3U,
  duration = 1U << 4U,
  file = 1U << 5U,  ///< an input, whose content is fingerprinted
  text = 1U << 6U,
  list = 1U << 7U,  ///< also a list of the other forms
};
}  // namespace form

struct Limits {
  double low = -std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::max();
  bool excludes_low = false;
  bool excludes_high = false;
};

/// The one declaration of a job key, from which come validation, `--set` and the reference page.
struct Option {
  std::string_view key;
  std::string_view kinds;  ///< the problem kinds that take it, separated by spaces; empty for all
  unsigned forms = 0;
  std::vector<std::string> words;  ///< accepted in any letter case
  Limits limits;
  /// TOML, or words in brackets where the default depends on the problem, or empty.
  std::string_view fallback;
  std::string_view help;

  [[nodiscard]] bool applies_to(std::string_view kind) const {
    return kinds.empty() || kinds.find(kind) != std::string_view::npos;
  }
  [[nodiscard]] bool has_fixed_default() const { return !fallback.empty() && fallback[0] != '('; }

  /// What the option accepts, in words.
  [[nodiscard]] std::string expected() const;

  /// Checks `value`, and spells it in the one way that the program compares.
  void normalise(Value& value) const;
};

const std::vector<Option>& all_options();
const Option* find_option(std::string_view key);

/// The job reference, as Markdown.
std::string option_reference();

}  // namespace psgd
