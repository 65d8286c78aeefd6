#pragma once

#include <cmath>
#include <optional>

#include "variation/messages.hpp"
#include "variation/trials.hpp"

namespace psgd {

/// The way to one candidate's image. It sets each leg, and judges what the workers report. It does
/// so only at marks that follow from its own course, so a budget that cuts a leg changes nothing.
struct Descent {
  enum class Finding : std::uint8_t { goes_on, failed, converged, exhausted };

  /// What the last one has learnt of the problem is kept. `best_score` is that of the trials so
  /// far, infinite before the first, and none if no values are held out.
  void restart(const Candidate& own, std::optional<double> best_score, const Structure& structure,
               double last_tolerance);

  /// Of at most so many epochs.
  [[nodiscard]] Leg next_leg(std::uint64_t most_epochs, const Scales& scales,
                             const Grid& grid) const;
  [[nodiscard]] bool ends_at_mark(const Leg& leg) const {
    return steps + leg.epochs * leg.batches >= next_mark();
  }

  struct Evidence {
    const LegReport& report;
    double pixels;
    double movement;  ///< of a pixel since the last mark, as a root mean square
  };
  /// After `failed`, the leg is to be repeated from where it began.
  Finding review(const Leg& leg, const Evidence& evidence, const Scales& scales);
  /// Of a trial that has ended.
  [[nodiscard]] Trial trial(Finding finding, const Scales& scales) const;

  void fields(auto&& each) {
    each("holds_out", holds_out);
    each("rival", rival);
    each("most_batches", most_batches);
    each("batches", batches);
    each("damping", damping);
    each("may_lengthen", may_lengthen);
    each("steepness", steepness);
    each("first_steps", first_steps);
    each("steps", steps);
    each("age", age);
    each("drift", drift);
    each("speed", speed);
    each("tolerance", tolerance);
    each("marks", marks);
    each("scores", scores);
    each("objective", objective);
    each("unevaluable", unevaluable);
    each("held_out", held_out);
    each("held_values", held_values);
  }

  Candidate candidate;
  bool holds_out = false;
  double rival = HUGE_VAL;
  double tolerance = 0;  ///< unless it holds values out

  std::uint64_t most_batches = 0;  ///< that have proved stable
  std::uint64_t batches = 0;
  double damping = 1;
  bool may_lengthen = false;      ///< the model is nonlinear, and no step has been too long yet
  double steepness = 0;           ///< the root mean square of the gradient, once it is measured
  std::uint64_t first_steps = 0;  ///< that the image's first descent took

  std::uint64_t steps = 0;
  std::uint64_t age = 0;  ///< of the momentum
  double drift = 0;       ///< how far the slow parts of the image have come, as for a movement
  std::vector<double> marks;
  std::vector<double> scores;  ///< at each
  // At the last mark.
  Quality quality;
  double speed = 0;
  double objective = HUGE_VAL;
  double unevaluable = 0;
  // Sums since then.
  double held_out = 0;
  double held_values = 0;

 private:
  [[nodiscard]] std::uint64_t next_mark() const;
  [[nodiscard]] double objective_of(const EpochSums& sums) const;
  void shorten_steps();
  void note_quality(const Evidence& evidence);
  [[nodiscard]] double last_leg() const {
    return marks.back() - (marks.size() > 1 ? marks[marks.size() - 2] : 0);
  }
  /// Turns a change over the last leg into one over a sixth of all steps, or more.
  [[nodiscard]] double stretch() const { return std::max(1.0, marks.back() / 6 / last_leg()); }
  /// At the best score so far, its own included.
  [[nodiscard]] double idle_gain(const Scales& scales) const {
    return scales.idle_gain(std::min(rival, quality.score));
  }
  /// The movement over that which is allowed at the end.
  [[nodiscard]] double unrest(double movement, const Scales& scales) const;
  [[nodiscard]] bool is_score_settled(const Scales& scales) const;
  [[nodiscard]] bool has_settled(double movement, const Scales& scales) const;
  Finding review_multiplicative(const Scales& scales);
  Finding review_penalised(const Evidence& evidence, const Scales& scales);
};

}  // namespace psgd
