#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "numerics/vector.hpp"

namespace psgd {

/// What a kind knows about how it is best solved, with the number of workers at hand.
struct Defaults {
  std::string method = "psgd";
  double eta = 0;
  double theta = 1;
  /// Under plw, project onto the last half-space and the new one together.
  bool conjugate = false;
  std::optional<double> max_step;
  double negligible_residual = 0;
  bool average = false;
  double average_power = 3;
  Bounds bounds;

  /// Without a noise level, seek the least-squares solution.
  bool least_squares = false;
  /// Sampling by norm makes the average of the iterates the ordinary least-squares solution.
  bool norm_sampling_is_exact = false;

  std::size_t local_steps = 1;
  double max_merge = 1;
  bool balanced = false;
  /// How many workers write to one unknown; none for all of them.
  std::optional<std::size_t> writers;

  /// The default τ grows by this, where the model's own error adds to the noise.
  double misfit_over_noise = 1;
  double epochs = 10000;
  /// The budget is how a run normally ends, and not a safety limit.
  bool ends_by_budget = false;
  double least_progress = 0.002;
  double least_patience = 30;  ///< in epochs
};

/// The same on every rank.
struct Description {
  std::size_t equations = 0;
  Shape shape;  ///< of the result
  std::size_t unknowns = 0;
  /// Messages and the average address x by blocks of this many unknowns. It must not depend on the
  /// rank count, because checkpoints store a stamp for each.
  std::size_t block_size = 0;
  Precision precision = Precision::f64;

  /// Whether a shape of three axes is rows × columns × channels, and not slices × rows × columns.
  bool has_channels = false;
  bool has_metrics = false;

  Defaults defaults;
  std::map<std::string, double> facts;  ///< for summary.json, by dotted key
  std::vector<std::string> notes;       ///< printed after loading

  /// An iterate that is the result itself, and one block.
  void set_shape(Shape result_shape) {
    shape = std::move(result_shape);
    block_size = unknowns = element_count(shape);
  }
};

}  // namespace psgd
