#pragma once

#include <optional>

#include "variation/penalised_fit.hpp"
#include "variation/trials.hpp"

namespace psgd {

/// Finds the candidate that predicts the held-out values best. Its course follows from its trials:
/// first the weights of plain total variation, then two roundings with their weights, and last the
/// multiplicative steps.
///
/// The data sees less of the fine detail than the image has, so images far apart may tie. The rules
/// for ties go by the kind of image; their constants were chosen on one half of the gallery.
class Search {
 public:
  Search(const PenalisedFit& fit, const Scales& scales) : fit_(fit), scales_(scales) {}

  /// Nothing once the search is over. Multiplicative steps find their own number.
  [[nodiscard]] std::optional<Candidate> next() const;
  /// So far; a weight may lie between those that were tried.
  [[nodiscard]] Candidate choice() const;
  /// Whether the last trial is the one nearest to the penalty that would be chosen.
  [[nodiscard]] bool is_last_nearest() const;
  /// Of the penalties so far; infinite before the first.
  [[nodiscard]] double best_score() const;

  /// The held-out values could not be trusted, so the choice goes by the image's variation.
  [[nodiscard]] bool is_misled() const {
    return fit_.is_blur && !trials.empty() && plainest().is_misled();
  }

  std::vector<Trial> trials;

 private:
  [[nodiscard]] Ladder ladder(double rounding) const { return {trials, rounding, scales_}; }
  /// Those that were tried, rising.
  [[nodiscard]] std::vector<double> roundings() const;
  /// The ladder of the least rounding.
  [[nodiscard]] Ladder plainest() const { return ladder(roundings().front()); }
  [[nodiscard]] double density() const;
  [[nodiscard]] bool is_smooth() const;
  [[nodiscard]] bool has_even_regions() const;
  [[nodiscard]] double favour_of_rounding() const;
  [[nodiscard]] double least_against_model() const;
  [[nodiscard]] double weight_for(double rounding) const;
  [[nodiscard]] Penalty best_penalty() const;
  [[nodiscard]] std::optional<Candidate> walk(double rounding) const;
  [[nodiscard]] std::optional<Candidate> next_penalty() const;

  const PenalisedFit& fit_;
  const Scales& scales_;
};

}  // namespace psgd
