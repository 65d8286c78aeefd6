#include "options/schema.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"

namespace psgd {

const Option* Schema::find(std::string_view key, std::string_view kind) const {
  const auto found = std::ranges::find_if(options, [&](const Option& option) {
    return (option.is_open_table() ? is_inside(key, option.key) : key == option.key) &&
           option.applies_to(kind);
  });
  return found == options.end() ? nullptr : &*found;
}

std::string Schema::reference() const {
  std::string page =
      "# Job reference\n\nMade by `psgd_mpi reference` from the option declarations. "
      "[Jobs](jobs.md) explains paths, arrays and `--set`.\nA default in brackets depends on the "
      "problem; the `job` attribute of `result.h5` shows the value that a run used.\n";
  std::string heading;
  for (const Option& option : options) {
    const std::size_t dot = option.key.find('.');
    const bool is_problem = option.key.starts_with("problem.");
    std::string own = fmt::format("`[{}]`", option.key.substr(0, dot));
    if (is_problem) own += ": " + (option.kinds.empty() ? "every kind" : listed(option.kinds));
    if (own != heading) {
      heading = own;
      page += fmt::format("\n## {}\n\n", heading);
      if (is_problem && option.kinds.size() == 1)
        page += fmt::format("Defaults: {}\n\n", defaults_by_kind.at(option.kinds.front()));
      page += "| key | value | default | meaning |\n| --- | --- | --- | --- |\n";
    }
    page += fmt::format(
        "| `{}` | {} | {} | {}{} |\n", option.key.substr(dot + 1), option.expected(),
        option.has_fixed_default() ? fmt::format("`{}`", option.fallback)
                                   : std::string(option.fallback),
        option.help,
        is_problem || option.kinds.empty() ? "" : fmt::format(" For {}.", listed(option.kinds)));
  }
  return page;
}

}  // namespace psgd
