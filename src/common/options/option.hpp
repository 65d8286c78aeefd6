#pragma once

#include <algorithm>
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
  list = 1U << 7U,        ///< also a list of the other forms
  open_table = 1U << 8U,  ///< any keys and values, in their own letter case
  // A file holds one array, unless one of these is set as well.
  table = 1U << 9U,        ///< it may have names and words
  whole_file = 1U << 10U,  ///< it has a format of its own
  function = 1U << 11U,    ///< equations that a calling program evaluates
};
}  // namespace form

struct Limits {
  double low = -std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::max();
  bool excludes_low = false;
  bool excludes_high = false;
};

namespace limits {
constexpr Limits any;
constexpr Limits with_infinity{-std::numeric_limits<double>::infinity(),
                               std::numeric_limits<double>::infinity()};
constexpr Limits positive{.low = 0, .excludes_low = true};
constexpr Limits from_zero{.low = 0};
constexpr Limits from_one{.low = 1};
constexpr Limits below_one{.low = 0, .high = 1, .excludes_high = true};
constexpr Limits dimension{.low = 1, .high = 1e9};
}  // namespace limits

/// The one declaration of a job key, from which come validation, `--set` and the reference page.
struct Option {
  std::string_view key;
  unsigned forms = 0;
  std::vector<std::string> words;  ///< accepted in any letter case
  Limits limits;
  /// TOML, or words in brackets where the default depends on the problem, or empty.
  std::string_view fallback;
  std::string_view help;
  /// TOML, for a key whose default changes the equations: what a run means that was stored before
  /// the key existed.
  std::string_view former;
  std::vector<std::string> kinds;  ///< that take it; empty for all. The catalog fills this in
  Value fixed_default;  ///< `fallback` as read, if it is TOML. The catalog fills this in too

  [[nodiscard]] bool applies_to(std::string_view kind) const {
    return kinds.empty() || kind.empty() || std::ranges::count(kinds, kind) != 0;
  }
  [[nodiscard]] bool takes(unsigned any_of) const { return (forms & any_of) != 0; }
  [[nodiscard]] bool has_fixed_default() const { return !fallback.empty() && fallback[0] != '('; }
  [[nodiscard]] bool is_open_table() const { return forms == form::open_table; }

  /// What the option accepts, in words.
  [[nodiscard]] std::string expected() const;

  /// Spells `value` in the one way that the program compares. Returns false if it is not valid.
  [[nodiscard]] bool normalise(Value& value) const;
};

}  // namespace psgd
