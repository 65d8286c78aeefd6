#include "network/labels.hpp"

#include <cmath>
#include <map>
#include <tuple>

#include "base/error.hpp"
#include "text/cells.hpp"

namespace psgd {
namespace {

constexpr std::size_t most_classes = 100000;

/// What classes are sorted by: whether it is a word, its value, and its spelling if not whole.
using Meaning = std::tuple<bool, double, std::string>;

Meaning meaning_of(const std::string& label) {
  const auto number = parse_number(label, Decimal::either);
  // Longer codes have more digits than a double can tell apart.
  if (!number || !(std::abs(*number) < 1e15)) return {true, 0, label};
  return {false, *number, *number == std::floor(*number) ? "" : label};
}

}  // namespace

void gather_words(const std::vector<std::string_view>& own, Collective& collective,
                  const std::function<void(const std::string&)>& take) {
  std::string bytes;
  for (const std::string_view word : own)
    bytes.append(word.substr(0, word.find('\0'))).push_back('\0');
  for (const std::string& part : collective.gather_bytes(bytes)) {
    for (std::size_t at = 0; at < part.size(); at = part.find('\0', at) + 1) take(&part[at]);
  }
}

std::uint32_t LabelIndex::number_of(const std::string& label) {
  if (numbers_.size() > most_classes) {
    throw input_error(
        R"(the target has more than {} different labels; if it is a quantity, set problem.task = "regress")",
        most_classes);
  }
  return numbers_.try_emplace(label, static_cast<std::uint32_t>(numbers_.size())).first->second;
}

std::vector<std::string> LabelIndex::agree(std::vector<std::uint32_t>& labels,
                                           Collective& collective) const {
  std::vector<std::string_view> own;
  own.reserve(numbers_.size());
  for (const auto& entry : numbers_) own.emplace_back(entry.first);
  std::map<Meaning, std::pair<std::string, std::uint32_t>> found;
  gather_words(own, collective, [&](const std::string& label) {
    std::string& shown = found.try_emplace(meaning_of(label), label, 0).first->second.first;
    if (std::pair(label.size(), label) < std::pair(shown.size(), shown)) shown = label;
  });
  std::vector<std::string> classes;
  for (auto& entry : found) {
    entry.second.second = static_cast<std::uint32_t>(classes.size());
    classes.push_back(entry.second.first);
  }
  std::vector<std::uint32_t> agreed(numbers_.size());
  for (const auto& [label, number] : numbers_)
    agreed[number] = found.at(meaning_of(label.substr(0, label.find('\0')))).second;
  for (std::uint32_t& label : labels) label = agreed[label];
  return classes;
}

}  // namespace psgd
