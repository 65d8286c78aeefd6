#include "solve/resume.hpp"

#include "base/text.hpp"
#include "solve/fingerprint.hpp"

namespace psgd {
namespace {

Values stored_job(const Checkpoint& stored) { return parse_stored_job(stored.job); }

/// These are right only for the worker count that they were chosen for.
bool follows_workers(std::string_view key) {
  return key == "parallel.local_steps" || key == "parallel.max_merge" ||
         key == "parallel.at_once" || key == "parallel.momentum";
}

void pass_to_successor(Checkpoint& stored, const Setup& setup) {
  RunState& state = stored.state;
  stored.algorithm = setup.method;
  stored.algorithm_state.clear();
  state.progress = {.step = state.done.steps};
}

}  // namespace

void require_same_job(const Checkpoint& stored, const Job& job, const Identity& identity,
                      const Catalog& catalog, const std::string& place) {
  const auto changes = changes_since(stored, job, identity, catalog);
  if (changes.empty()) return;
  throw input_error(
      "{}: this holds a run of another job: {}; undo the change, choose another folder with --out, "
      "or start anew with --fresh, which moves the old run aside",
      place, listed(changes));
}

std::string kept_defaults(const Checkpoint& stored, std::size_t workers, const Catalog& catalog) {
  const bool has_algorithm = catalog.has_method(stored.algorithm);
  Values values = stored_job(stored);
  // A job that has none of these keys is older than all of them.
  Values former;
  for (const Option& option :
       catalog.kind(std::get<std::string>(values.at("problem.kind").items.at(0))).options) {
    if (!option.former.empty())
      former.merge(parse_stored_job(fmt::format("{} = {}", option.key, option.former)));
  }
  if (std::ranges::none_of(former, [&](const auto& entry) { return values.contains(entry.first); }))
    values.merge(former);
  std::erase_if(values, [&](const auto& entry) {
    const std::string& key = entry.first;
    if (stored.identity.contains(key)) return true;  // the user wrote it
    if (!has_algorithm && !key.starts_with("problem.") && key != "method.precision" &&
        (key.starts_with("method.") || key.starts_with("stop.") || may_change(key)))
      return true;
    if (follows_workers(key)) return workers != stored.workers;
    // The default tolerance is off under a budget, and a launch may add or remove one.
    return key == "stop.tolerance" || (may_change(key) && key != "stop.epochs");
  });
  return to_toml(values);
}

std::vector<std::string> take_over(Checkpoint& stored, const Setup& setup,
                                   const std::string& place) {
  RunState& state = stored.state;
  const Description& description = setup.problem.description();
  if (state.x.size() != description.unknowns || state.x.precision() != description.precision) {
    throw input_error(
        "{}: the checkpoint has {} unknowns, but the job now has {}; start anew with --fresh",
        place, state.x.size(), description.unknowns);
  }
  const auto ended_by = reason_named(state.stop_reason);
  if (ended_by && setup.settings.stop.still_ends(*ended_by, state.done.steps)) return {};

  std::vector<std::string> lines{fmt::format("resuming from step {} (epoch {:.2f})",
                                             state.done.steps,
                                             setup.settings.epochs_in(state.done.steps))};
  if (stored.algorithm != setup.method) {
    lines.push_back(fmt::format(
        "this release no longer has the algorithm {}; {} goes on from its iterate, and the history "
        "is kept",
        stored.algorithm, setup.method));
    pass_to_successor(stored, setup);
  }
  for (const auto& [key, before] : stored_job(stored)) {
    const auto now = setup.resolved.find(key);
    if (follows_workers(key) && now != setup.resolved.end() && now->second.place.empty() &&
        to_toml(now->second) != to_toml(before)) {
      lines.push_back(fmt::format("{} was {}, and is now {} for {}", key, to_toml(before),
                                  to_toml(now->second),
                                  counted(setup.settings.workers(), "worker")));
    }
  }
  state.stop_reason.clear();
  // The spacing of the evaluations may have changed.
  if (!state.history.empty())
    state.next_mark =
        setup.settings.mark_after(static_cast<std::uint64_t>(state.history.at("step").back()));
  return lines;
}

}  // namespace psgd
