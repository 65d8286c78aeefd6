#include "solve/slab_result.hpp"

#include <cmath>
#include <set>

namespace psgd {
namespace {

double sum_of(const std::vector<SlabRecord>& records, double SlabRecord::*figure) {
  double sum = 0;
  for (const SlabRecord& record : records) sum += record.*figure;
  return sum;
}

/// Images that are not begun count as zeros, so their residual is their data.
void extend_history(History& history, const std::vector<SlabRecord>& records) {
  double square = sum_of(records, &SlabRecord::data_square) - records.front().data_square;
  for (double& residual : history["residual"])
    residual = std::sqrt(residual * residual + std::max(0.0, square));
  double done = records.front().residual_square;
  for (const SlabRecord& record : std::span(records).subspan(1)) {
    square = &record == &records.back() ? 0 : std::max(0.0, square - record.data_square);
    done += record.residual_square;
    history["step"].push_back(history["step"].back() + static_cast<double>(record.steps));
    history["seconds"].push_back(std::max(record.seconds, history["seconds"].back()));
    history["residual"].push_back(std::sqrt(done + square));
  }
}

/// The algorithm's own ending in the slab where it went worst.
void take_worst_ending(std::optional<Ending>& ending, const std::vector<SlabRecord>& records) {
  for (const SlabRecord& record : records) {
    const auto verdict = verdict_named(record.verdict);
    if (!ending || !verdict || *verdict <= ending->verdict) continue;
    ending = {*reason_named(record.reason), *verdict,
              fmt::format("among the slices {} to {}, {}", record.images.front(),
                          record.images.back(), record.evidence)};
  }
}

void gather_findings(Problem& problem, const std::vector<SlabRecord>& records) {
  std::set<std::size_t> repeated;
  for (const SlabRecord& record : std::span(records).subspan(1)) {
    for (const auto& [key, value] : record.facts) {
      const double before = *number_in(problem.facts[key]);
      problem.facts[key] = std::ranges::count(problem.stack->summed, key) > 0
                               ? before + value
                               : std::max(before, value);
    }
    for (const std::string& warning : record.warnings) {
      // Up to its colon a warning gives its kind, and then where.
      const auto same = std::ranges::find_if(problem.warnings, [&](const std::string& own) {
        return own.starts_with(warning.substr(0, warning.find(':')));
      });
      if (same == problem.warnings.end()) {
        problem.warnings.push_back(warning);
      } else if (*same != warning) {
        repeated.insert(same - problem.warnings.begin());
      }
    }
  }
  for (const std::size_t index : repeated) problem.warnings[index] += ", and more in other slabs";
}

void gather_rows(Attachments& attachments, std::size_t images,
                 const std::vector<SlabRecord>& records) {
  for (const auto& [name, pilots] : records.front().rows) {
    const std::size_t width = pilots.size() / records.front().images.size();
    std::vector<double> all(images * width, NAN);
    for (const SlabRecord& record : records) {
      for (std::size_t k = 0; k < record.images.size() && record.rows.contains(name); ++k)
        std::copy_n(&record.rows.at(name)[k * width], width, &all[record.images[k] * width]);
    }
    attachments.arrays[name] = {{images, width}, Vector::copy_of(view_of(all))};
  }
}

}  // namespace

StopReason widen_to_stack(Setup& setup, Outcome& outcome, StopReason reason,
                          std::vector<SlabRecord> records) {
  Problem& problem = setup.problem;
  std::ranges::sort(records, {}, [&](const SlabRecord& own) {
    return std::pair(own.images != problem.stack->pilot, own.seconds);
  });
  const double delta = std::sqrt(sum_of(records, &SlabRecord::noise_square));
  const double data_norm = std::sqrt(sum_of(records, &SlabRecord::data_square));
  std::optional<double>& goal = setup.settings.stop.goal;
  if (goal) goal = std::sqrt(sum_of(records, &SlabRecord::goal_square));
  if (problem.noise) problem.facts["delta"] = problem.noise->delta = delta;
  problem.data_norm = data_norm;
  gather_findings(problem, records);

  outcome.metrics["residual"] = outcome.judged_residual =
      std::sqrt(sum_of(records, &SlabRecord::residual_square));
  for (double& step : outcome.history["step"])
    step *= static_cast<double>(problem.description().equations) /
            static_cast<double>(setup.settings.epoch_steps);
  extend_history(outcome.history, records);
  gather_rows(outcome.attachments, problem.stack->images, records);
  take_worst_ending(outcome.ending, records);
  if (outcome.ending) return outcome.ending->reason;
  // The slabs took the pilot's epochs, which may have left them a little short of its goal.
  const bool met_goal = reason == StopReason::discrepancy || reason == StopReason::tolerance;
  return met_goal && !outcome.returns_start && outcome.judged_residual > *goal ? StopReason::stalled
                                                                               : reason;
}

SliceReader reader_of(const std::vector<SlabRecord>& records, SlabStore& store) {
  return [records, &store](std::size_t image) {
    const auto slab = std::ranges::find_if(records, [&](const SlabRecord& own) {
      return std::ranges::binary_search(own.images, image);
    });
    return store.image(*slab, std::ranges::lower_bound(slab->images, image) - slab->images.begin());
  };
}

}  // namespace psgd
