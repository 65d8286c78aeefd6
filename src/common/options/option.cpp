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
  if (limits.low != Limits{}.low)
    text += fmt::format(" {} {:g}", limits.excludes_low ? ">" : ">=", limits.low);
  if (limits.high != Limits{}.high) {
    text += fmt::format("{} {} {:g}", text.empty() ? "" : " and",
                        limits.excludes_high ? "<" : "<=", limits.high);
  }
  return text;
}

bool accept(const Option& option, Scalar& item) {
  const auto takes = [&](unsigned forms) { return (option.forms & forms) != 0; };
  if (const auto* flag = std::get_if<bool>(&item))
    return takes(form::flag) || (takes(form::off) && !*flag);
  if (takes(form::duration)) return within(seconds_in(item).value_or(-1), option.limits);
  if (auto* text = std::get_if<std::string>(&item)) {
    std::string word = lower_case(trim(*text));
    std::ranges::replace(word, '_', '-');
    if (std::ranges::count(option.words, word) == 0)
      return takes(form::file | form::text) && !text->empty();
    *text = word;
    return true;
  }
  const double value = *number_in(item);
  if (!takes(form::number | form::integer) || !within(value, option.limits)) return false;
  if (takes(form::number) || std::holds_alternative<std::int64_t>(item)) return true;
  if (value != std::floor(value) || std::abs(value) > 9e18) return false;
  item = static_cast<std::int64_t>(value);
  return true;
}

}  // namespace

std::string Option::expected() const {
  std::vector<std::string> ways;
  if ((forms & form::flag) != 0) ways.emplace_back("true or false");
  if ((forms & form::integer) != 0) ways.push_back("a whole number" + describe(limits));
  if ((forms & form::number) != 0) ways.push_back("a number" + describe(limits));
  if ((forms & form::duration) != 0) ways.emplace_back(R"(a duration such as "90s" or "23h50m")");
  if ((forms & form::file) != 0) ways.emplace_back("a file");
  if ((forms & form::text) != 0) ways.emplace_back("text");
  for (const std::string& word : words) ways.push_back('"' + word + '"');
  if ((forms & form::off) != 0) ways.emplace_back("false");
  if ((forms & form::list) != 0) ways.emplace_back("a list of such");
  if (ways.size() == 1) return ways.front();
  return fmt::format("{} or {}", fmt::join(ways.begin(), ways.end() - 1, ", "), ways.back());
}

void Option::normalise(Value& value) const {
  const bool takes_list = (forms & form::list) != 0;
  bool good = takes_list || !value.is_list;
  for (Scalar& item : value.items) good = good && accept(*this, item);
  if (!good) {
    throw input_error("{}: {} is {}, but must be {}", value.place, key, excerpt(to_toml(value)),
                      expected());
  }
}

const Option* find_option(std::string_view key) {
  const auto found = std::ranges::find(all_options(), key, &Option::key);
  return found == all_options().end() ? nullptr : &*found;
}

std::string option_reference() {
  std::string page =
      "# Job reference\n\nMade by `psgd_mpi reference` from the option declarations. "
      "[Jobs](jobs.md) explains paths, arrays and `--set`.\nA default in brackets depends on the "
      "problem; the `job` attribute of `result.h5` shows the value that a run used.\n";
  std::string heading;
  for (const Option& option : all_options()) {
    const std::size_t dot = option.key.find('.');
    std::string own = fmt::format("`[{}]`", option.key.substr(0, dot));
    if (option.key.starts_with("problem."))
      own += fmt::format(": {}", option.kinds.empty() ? "every kind" : option.kinds);
    if (own != heading) {
      heading = own;
      page += fmt::format(
          "\n## {}\n\n| key | value | default | meaning |\n| --- | --- | --- | --- |\n", heading);
    }
    page += fmt::format("| `{}` | {} | {} | {} |\n", option.key.substr(dot + 1), option.expected(),
                        option.has_fixed_default() ? fmt::format("`{}`", option.fallback)
                                                   : std::string(option.fallback),
                        option.help);
  }
  return page;
}

}  // namespace psgd
