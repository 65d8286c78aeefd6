#pragma once

#include <array>
#include <vector>

#include "network/fused.hpp"
#include "numerics/array.hpp"
#include "problem/measurement.hpp"

namespace psgd {

/// The class that a network's outputs name.
std::size_t decide(std::span<const double> outputs, bool by_magnitude);

/// Holds a network's rows, and measures it on the training, validation and test sets.
class Scorer {
 public:
  Scorer(NetworkData own, bool by_magnitude, std::optional<Set> selects_on,
         std::vector<bool> own_held_out);

  const NetworkData data;
  /// For each training row of the shard; empty if there are none.
  const std::vector<bool> held_out;

  /// A routine evaluation looks at one training row in this many.
  [[nodiscard]] std::size_t stride() const;

  /// The squared residual of each watched row, by set.
  using Squares = std::array<std::vector<double>, 3>;

  /// Takes a row and its residual in the scaled units.
  using ResidualAction = std::function<void(std::size_t, const std::vector<double>&)>;
  /// The relative residuals compare with `first`. If that is empty, it is filled in at this x.
  Measurement measure(View x, bool thorough, Squares& first,
                      const ResidualAction& on_training_row) const;

  [[nodiscard]] Metrics metrics(const Measurement& total) const;
  /// That of the held-out rows, or else of the validation rows, or else of the training rows.
  [[nodiscard]] double loss(const Measurement& total) const;
  /// Recalls, the area under the ROC curve, the confusion matrix and the errors of single samples,
  /// from a thorough measurement.
  void attach(const Measurement& total, Attachments& attachments) const;

 private:
  /// Of one sample; squares are of norms, in the target's units unless `scaled`.
  struct Score {
    const std::vector<double>& scaled_residual;
    double square = 0;
    double scaled_square = 0;
    double target_square = 0;
    std::size_t decision = 0;
    double log_loss = 0;
    double log_odds = 0;  ///< of the second class, if there are two
  };

  void for_each_score(View x, std::span<const std::uint32_t> chosen,
                      const std::function<void(std::size_t, const Score&)>& action) const;
  void add(Set set, std::size_t row, const Score& score, bool thorough, Measurement& total) const;
  void attach_details(Set set, const Measurement& total, Attachments& attachments) const;
  void add_details(Set set, std::size_t row, const Score& score, Measurement& total) const;
  [[nodiscard]] bool has_confusion() const;
  [[nodiscard]] bool has_probabilities() const;
  /// Where a set's details lie among the sums of a thorough measurement: for each target its
  /// squares, or for each class its rows and its hits; and then a histogram of the odds for each of
  /// two classes. The confusion matrix follows the last set's.
  [[nodiscard]] Range details(std::size_t set) const;

  bool by_magnitude_;
  std::optional<Set> selects_on_;
  Set shown_;  ///< the set that the report looks at closely
  /// The rows of a routine evaluation: all validation and test rows, and a sample of many training
  /// rows.
  std::array<std::vector<std::uint32_t>, 3> watched_;
  std::vector<std::uint32_t> held_rows_;
};

}  // namespace psgd
