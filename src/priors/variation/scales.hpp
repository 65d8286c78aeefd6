#pragma once

#include <algorithm>
#include <cmath>

#include "problem/problem.hpp"
#include "variation/proximal.hpp"

namespace psgd {

/// The sizes that give one image's steps and weights their units.
struct Scales {
  double values = 0;  ///< that are not left out
  double data_square = 0;
  double mean = 0;  ///< of the data
  /// Of a weighted value, with the model's error; a guess if the job has no level.
  double noise = 0;
  /// Its two parts; zero if the job has no level.
  double known_noise = 0;
  double model_error = 0;
  double rounding_error = 0;   ///< no smaller error of a value means anything
  double column = 1;           ///< the norm of a typical column of the weighted derivative
  double curvature = 1;        ///< about the squared norm of all of it
  double least_curvature = 1;  ///< the same if all values had the least weight
  double steepness = 0;        ///< a guess at the root mean square of the image's gradient
  /// Like `unit_weight`, but never so small that a descent from the start would crawl.
  double cautious_weight = 0;
  /// Held-out errors that differ by less than this part are a tie.
  double tie = 0;
  /// The image whose search it follows; it may be its own.
  std::size_t leader = 0;
  /// The strength and the detail of its data, against the noise. Alike images have like ones.
  std::array<double, 2> signature{};
  double noise_by_roughness = 0;  ///< the same for all images
  /// If a pilot had an image like it: that one's penalty, in `units`.
  std::optional<Penalty> precedent;

  [[nodiscard]] bool searches(std::size_t own) const { return leader == own && !precedent; }
  /// In these, alike images have the same penalty.
  [[nodiscard]] Penalty units() const { return {unit_weight(), noise / column}; }

  /// The model's error as far as a held-out score shows it: data that the same projector made has
  /// none. It lies in few values, whose part in the score is damped.
  [[nodiscard]] double model_error_in(double score) const {
    return std::min(model_error, 1.5 * std::sqrt(std::max(0.0, score - known_noise * known_noise)));
  }
  /// What the model cannot represent is as easy to predict as the object, so a gain in the score
  /// that is small against it does not count.
  [[nodiscard]] double idle_gain(double score) const {
    return 0.1 * std::pow(model_error_in(score), 2);
  }
  /// The noise in a pixel's gradient. A penalty of this weight about balances it.
  [[nodiscard]] double unit_weight() const { return noise * column; }
};

/// Of the derivative at the start. A matrix also gets a curvature for each column.
Structure::Norms measure_norms(const Problem& problem, Collective& collective, Vector& curvatures);

/// What a pilot's slabs need: `penalties` has each image's, in its units, or none.
std::vector<double> lessons_of(const std::vector<Scales>& scales,
                               const std::vector<std::optional<Penalty>>& penalties);

/// For each image, and the same on every rank. With `shares_searches`, images whose data is alike
/// get one leader.
std::vector<Scales> measure_scales(const Problem& problem, Structure::Norms norms,
                                   bool shares_searches, Collective& collective);

}  // namespace psgd
