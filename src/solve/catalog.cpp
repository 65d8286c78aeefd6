#include "solve/catalog.hpp"

#include <algorithm>
#include <array>

#include "solve/common_options.hpp"

namespace psgd {
namespace {

template <class Entry>
std::vector<std::string> names_of(const std::vector<Entry>& entries) {
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const Entry& entry : entries) names.push_back(entry.name);
  return names;
}

template <class Entry>
const Entry& named(const std::vector<Entry>& entries, const std::string& name) {
  const auto found = std::ranges::find(entries, name, &Entry::name);
  if (found == entries.end())
    throw solver_error("\"{}\" is not in the catalog with which this job is solved", name);
  return *found;
}

std::vector<std::string> kinds_with(const std::vector<Kind>& kinds, bool Kind::*trait) {
  std::vector<std::string> names;
  for (const Kind& kind : kinds) {
    if (kind.*trait) names.push_back(kind.name);
  }
  return names;
}

std::size_t section_rank(const Option& option) {
  constexpr std::array<std::string_view, 8> sections{"problem", "prior", "noise",    "simulate",
                                                     "method",  "stop",  "parallel", "output"};
  return std::ranges::find(sections, option.key.substr(0, option.key.find('.'))) - sections.begin();
}

}  // namespace

Catalog::Catalog(Entries entries) : entries_(std::move(entries)) {
  const std::vector<std::string> inverse = kinds_with(entries_.kinds, &Kind::is_inverse_problem);
  std::vector<std::string> priors = names_of(entries_.priors);
  priors.emplace_back("none");
  std::vector<Option>& all = schema_.options;
  all = common_options({.kinds = names_of(entries_.kinds),
                        .methods = names_of(entries_.methods),
                        .priors = priors,
                        .inverse_kinds = inverse,
                        .estimating_kinds = kinds_with(entries_.kinds, &Kind::estimates_noise)});
  const auto add = [&](const std::vector<Option>& options, const std::vector<std::string>& kinds) {
    for (Option option : options) {
      option.kinds = kinds;
      const auto is_twin = [&](const Option& other) {
        return other.key == option.key && other.kinds == kinds;
      };
      if (std::ranges::none_of(all, is_twin)) all.push_back(std::move(option));
    }
  };
  for (const Kind& kind : entries_.kinds) {
    add(kind.options, {kind.name});
    schema_.defaults_by_kind[kind.name] = kind.defaults;
    figures_[kind.name] = kind.figures;
  }
  for (const Prior& prior : entries_.priors) add(prior.options, inverse);
  for (const Method& method : entries_.methods) add(method.options, {});
  std::ranges::stable_sort(all, {}, section_rank);
  for (Option& option : all) {
    if (!option.has_fixed_default()) continue;
    option.fixed_default = parse_assignment(fmt::format("value={}", option.fallback)).at("value");
    option.fixed_default.place.clear();
  }
}

const Kind& Catalog::kind(const std::string& name) const { return named(entries_.kinds, name); }

const Method& Catalog::method(const std::string& name) const {
  return named(entries_.methods, name);
}

bool Catalog::has_method(const std::string& name) const {
  return std::ranges::count(entries_.methods, name, &Method::name) != 0;
}

const Prior& Catalog::prior(const std::string& name) const { return named(entries_.priors, name); }

}  // namespace psgd
