#pragma once

#include "algorithm/algorithm.hpp"
#include "variation/descent.hpp"
#include "variation/search.hpp"

namespace psgd {

/// The server's record of one image: a search on held-out values, unless it follows another
/// image's or the job gives the weight, and then the descent on all of its data.
class Course {
 public:
  enum class Phase : std::uint8_t { waiting, searching, finishing, converged, exhausted };

  /// `x` is this image's part of the iterate.
  Course(const PenalisedFit& fit, const Problem& problem, std::size_t image, MutableView x);

  void exchange_state(StateArchive& archive);

  [[nodiscard]] bool is_over() const { return phase >= Phase::converged; }
  [[nodiscard]] bool is_well_into_finish() const {
    return phase == Phase::finishing && descent_.steps > 0;
  }
  [[nodiscard]] bool is_between_marks() const { return !at_mark_.empty(); }
  [[nodiscard]] std::size_t part() const {
    return phase == Phase::searching ? fit_.sample_of(image_) : image_;
  }
  /// What it uses, or would use if it had to stop searching now.
  [[nodiscard]] Candidate choice() const {
    return phase >= Phase::finishing ? descent_.candidate : search.choice();
  }

  /// The steps of a typical descent, once it has finished one.
  [[nodiscard]] std::uint64_t usual_steps() const { return descent_.first_steps; }
  /// A guess, if a descent takes `usual` steps.
  [[nodiscard]] double equations_left(std::uint64_t usual) const;

  void begin_search();
  void begin_finish(const Candidate& candidate);
  /// For the job's own weight. A small one is reached through larger ones, which converge sooner.
  void approach_given_weight();

  [[nodiscard]] Leg next_leg(std::uint64_t most_epochs) const;
  /// `sum` and `payloads` are from the part's members. Returns false if the workers' state
  /// is no longer the one from which to go on.
  bool take_leg(const Leg& leg, const LegReport& sum, const std::vector<Payload>& payloads);

  /// x and what belongs to it.
  [[nodiscard]] std::vector<MutableView> iterates();

  Phase phase = Phase::waiting;
  std::uint64_t equations_used = 0;
  double residual_square;  ///< in its last epoch
  Search search;

 private:
  void exchange_trials(StateArchive& archive, const std::string& name);
  [[nodiscard]] Region sampled_values() const {
    return fit_.grid.values_of(fit_.parts[fit_.sample_of(image_)].rows);
  }
  void start_descent(const Candidate& candidate, bool is_trial);
  [[nodiscard]] double movement(const std::vector<Payload>& payloads) const;
  void end_trial(Descent::Finding finding);

  const PenalisedFit& fit_;
  const Problem& problem_;
  std::size_t image_;
  MutableView x_;
  Descent descent_;
  std::vector<Vector> companions_;  ///< the iterates besides x, while it is under way
  Vector at_mark_;                  ///< x at the last mark, if a budget has cut the leg since
  Vector best_;                     ///< the iterates of the trial nearest to the choice so far
  double best_weight_ = 0;
};

}  // namespace psgd
