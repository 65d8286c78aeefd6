#include "options/option.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/text.hpp"

namespace psgd {
namespace {

bool within(double value, const Limits& limits) {
  return (limits.excludes_low ? value > limits.low : value >= limits.low) &&
         (limits.excludes_high ? value < limits.high : value <= limits.high);
}

std::string describe(const Limits& limits) {
  std::string text;
  if (limits.low > Limits{}.low)
    text += fmt::format(" {} {:g}", limits.excludes_low ? ">" : ">=", limits.low);
  if (limits.high < Limits{}.high) {
    text += fmt::format("{} {} {:g}", text.empty() ? "" : " and",
                        limits.excludes_high ? "<" : "<=", limits.high);
  }
  return text;
}

bool accept(const Option& option, Scalar& item) {
  if (const auto* flag = std::get_if<bool>(&item))
    return option.takes(form::flag) || (option.takes(form::off) && !*flag);
  if (option.takes(form::duration)) return within(seconds_in(item).value_or(-1), option.limits);
  if (auto* text = std::get_if<std::string>(&item)) {
    std::string word = lower_case(trim(*text));
    std::ranges::replace(word, '_', '-');
    if (std::ranges::count(option.words, word) == 0)
      return option.takes(form::file | form::text) && !text->empty();
    *text = word;
    return true;
  }
  const double value = *number_in(item);
  if (!option.takes(form::number | form::integer) || !within(value, option.limits)) return false;
  if (option.takes(form::number) || std::holds_alternative<std::int64_t>(item)) return true;
  if (value != std::floor(value) || std::abs(value) > 9e18) return false;
  item = static_cast<std::int64_t>(value);
  return true;
}

}  // namespace

std::string Option::expected() const {
  std::vector<std::string> ways;
  if (takes(form::flag)) ways.emplace_back("true or false");
  if (takes(form::integer)) ways.push_back("a whole number" + describe(limits));
  if (takes(form::number)) ways.push_back("a number" + describe(limits));
  if (takes(form::duration))
    ways.emplace_back(R"(a duration such as "90s", "23h50m" or "1-00:00:00")" +
                      (limits.low > 0 ? describe(limits) + "s" : ""));
  if (takes(form::file)) ways.emplace_back("a file");
  if (takes(form::function)) ways.emplace_back("a Python function");
  if (takes(form::text)) ways.emplace_back("text");
  for (const std::string& word : words) ways.push_back('"' + word + '"');
  if (takes(form::off)) ways.emplace_back("false");
  if (takes(form::list)) ways.emplace_back("a list of such");
  if (is_open_table()) ways.emplace_back("a table");
  if (ways.size() == 1) return ways.front();
  return fmt::format("{} or {}", fmt::join(ways.begin(), ways.end() - 1, ", "), ways.back());
}

bool Option::normalise(Value& value) const {
  if (value.input)
    return takes(std::holds_alternative<Functions>(*value.input) ? form::function : form::file);
  if (is_open_table()) return true;
  return (takes(form::list) || !value.is_list) &&
         std::ranges::all_of(value.items, [&](Scalar& item) { return accept(*this, item); });
}

}  // namespace psgd
