#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/collective.hpp"

namespace psgd {

/// Calls `take` with every member's words, in the order of the ranks. A word ends at its first null
/// character.
void gather_words(const std::vector<std::string_view>& own, Collective& collective,
                  const std::function<void(const std::string&)>& take);

/// Gives each label a number while the rows are read, and then the number that all ranks agree on.
class LabelIndex {
 public:
  std::uint32_t number_of(const std::string& label);

  /// Renumbers `labels`, and returns the classes: numbers in rising order, then words. Spellings of
  /// one whole number, such as 1 and 1.0, are one class.
  std::vector<std::string> agree(std::vector<std::uint32_t>& labels, Collective& collective) const;

 private:
  std::unordered_map<std::string, std::uint32_t> numbers_;
};

}  // namespace psgd
