#include "solve/choice.hpp"

#include <algorithm>
#include <array>

namespace psgd {
namespace {

bool is_set(const Job& job, const char* key) { return job.given(key) && job.text(key) != "auto"; }

bool declares(const Prior& prior, std::string_view key) {
  return std::ranges::count(prior.options, key, &Option::key) != 0;
}

void refuse_foreign(const Job& job, const Prior* own, const Catalog& catalog) {
  for (const Prior& other : catalog.priors()) {
    for (const Option& option : other.options) {
      if (!job.given(option.key) || (own != nullptr && declares(*own, option.key))) continue;
      throw job.error_at(
          option.key, fmt::format(R"(this belongs to the kind "{}"; remove it, or set prior.kind)",
                                  other.name));
    }
    if (&other != own && job.text("method.name") == other.only_method) {
      throw job.error_at(
          "method.name",
          fmt::format(R"(this method needs prior.kind = "{}"; set that, or name another)",
                      other.name));
    }
  }
}

}  // namespace

// A resumed run has the prior and the method that it began with, as if the job named them.
const Prior* choose_prior(Choices& choices, const Catalog& catalog) {
  const Job& job = choices.job;
  const std::string method = job.text("method.name").value_or("auto");
  const auto can_serve = [&](const Prior& prior) {
    return prior.only_method.empty() ||
           ((method == "auto" || method == prior.only_method) && !key_of_steps(job));
  };
  std::string name = catalog.kind(job.kind()).usual_prior;
  if (name != "none" && (!can_serve(catalog.prior(name)) || job.given("stop.discrepancy")))
    name = "none";
  name = name == "none" ? job.text("prior.kind").value_or(name) : choices.text("prior.kind", name);
  const Prior* prior = name == "none" ? nullptr : &catalog.prior(name);
  refuse_foreign(job, prior, catalog);
  if (prior != nullptr && !can_serve(*prior)) {
    throw job.error_at(
        key_of_steps(job).value_or("method.name"),
        fmt::format(
            R"(the prior "{}" has a method of its own, {}; remove this key, or set prior.kind = "none")",
            name, prior->only_method));
  }
  return prior;
}

std::string choose_method(Choices& choices, Problem& problem) {
  const Job& job = choices.job;
  const Defaults& defaults = problem.defaults;
  const std::string usual = !defaults.is_fit()  ? defaults.method
                            : key_of_steps(job) ? "psgd"
                                                : "auto";
  std::string name = choices.text("method.name", usual);
  if (name == "auto" && !defaults.is_fit()) name = usual;
  if (name != "auto" && name == usual && !is_set(job, "method.name"))
    problem.notes.push_back(
        fmt::format("method: {}, because {}", name,
                    defaults.is_fit() ? "the job sets a key of its steps" : defaults.reason));
  return name;
}

}  // namespace psgd
