#pragma once

#include <array>
#include <vector>

#include "network/fused.hpp"
#include "numerics/array.hpp"
#include "problem/measurement.hpp"

namespace psgd {

/// The class that a network's outputs name.
std::size_t decide(std::span<const double> outputs, bool by_magnitude);

/// Measures a network on the training, validation and test rows.
class Scorer {
 public:
  Scorer(const NetworkData& data, bool by_magnitude, std::optional<Set> selects_on);

  /// The relative residuals compare with `start`, which is asked for only once.
  Measurement measure(View x, bool thorough, const std::function<Vector()>& start);

  [[nodiscard]] Metrics metrics(const Measurement& total) const;
  /// The confusion matrix and the errors of single samples, from a thorough measurement.
  void attach(const Measurement& total, Attachments& attachments) const;

 private:
  /// Of one sample; squares are of norms, in the target's units unless `scaled`.
  struct Score {
    double square = 0;
    double scaled_square = 0;
    double target_square = 0;
    std::size_t decision = 0;
  };

  void for_each_score(View x, std::span<const std::uint32_t> chosen,
                      const std::function<void(std::size_t, const Score&)>& action) const;
  void add(Set set, std::size_t row, const Score& score, bool thorough, Measurement& total) const;
  [[nodiscard]] bool has_confusion() const;

  const NetworkData& data_;
  bool by_magnitude_;
  std::optional<Set> selects_on_;
  Set shown_;  ///< the set that the report looks at closely
  /// The rows of a routine evaluation: all held-out rows, and a sample of many training rows.
  std::array<std::vector<std::uint32_t>, 3> watched_;
  std::array<std::vector<double>, 3> first_squares_;
  bool knows_start_ = false;
};

}  // namespace psgd
