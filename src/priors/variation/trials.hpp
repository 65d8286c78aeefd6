#pragma once

#include <optional>
#include <vector>

#include "variation/proximal.hpp"
#include "variation/scales.hpp"

namespace psgd {

/// A way to keep the noise out of an image: a penalty, or a limited number of multiplicative steps.
struct Candidate {
  Penalty penalty;
  double multiplicative_steps = 0;

  [[nodiscard]] bool is_multiplicative() const { return multiplicative_steps > 0; }
};

/// What a candidate's image is like. Errors are mean weighted squares.
struct Quality {
  double score = 0;   ///< the error at the held-out values
  double misfit = 0;  ///< that at the others
  double slope = 0;   ///< the mean length of its gradient
  /// The square of that over the mean square: the share of pixels with a slope.
  double density = 0;

  /// Noise that neighbours share can be predicted too, so a good score does not prove that an image
  /// is free of it. A fit well below both the noise level and its own score has taken it in.
  [[nodiscard]] bool fits_noise(const Scales& scales) const;
};

struct Trial {
  Candidate candidate;
  Quality quality;
  bool has_converged = true;
};

/// The trials that differ only in their weight, and what lies between them.
class Ladder {
 public:
  Ladder(const std::vector<Trial>& all, double rounding, const Scales& scales);

  std::vector<Trial> rungs;  ///< by rising weight

  struct Point {
    double weight;
    Quality quality;
  };
  /// Of the best score, among those that do not fit the noise.
  [[nodiscard]] Point best() const { return points_[best_]; }
  /// Whether the score would have gone on to a weight that fits the noise.
  [[nodiscard]] bool is_held_back() const { return first_sound_ > 0 && best_ == first_sound_; }
  /// The largest weight whose score is within `allowance` of that; if that is negative, the
  /// smallest.
  [[nodiscard]] double weight_within(double allowance) const;

  /// Whether the score follows the image into speckle, as it does where neighbours share their
  /// noise. The image's variation then grows ever faster as the weight falls, or fast for long.
  [[nodiscard]] bool is_misled() const { return speckled().has_value(); }
  /// The rung beyond which that growth picks up; the last if it has not been found yet.
  [[nodiscard]] std::size_t calmest() const;

 private:
  /// The highest rung that shows it.
  [[nodiscard]] std::optional<std::size_t> speckled() const;
  /// Of the variation, from the rung above to this one.
  [[nodiscard]] double growth(std::size_t rung) const {
    return rungs[rung].quality.slope / (rungs[rung + 1].quality.slope + 1e-300);
  }

  std::vector<Point> points_;
  std::size_t first_sound_ = 0;
  std::size_t best_ = 0;
};

}  // namespace psgd
