#pragma once

#include "options/choices.hpp"
#include "problem/problem.hpp"

namespace psgd {

/// What a kind may want to know of the job's prior.
struct PriorTraits {
  /// Whether fine detail takes it many more steps than coarse shapes.
  bool is_slow_in_detail = false;
  /// It is a term of the objective, and leaves the unknown as it is.
  bool is_penalty = false;
};

/// A problem while it loads: only here can its shard change. A kind overrides what it supports,
/// and the functions are called on all ranks, in this order.
class Draft {
 public:
  explicit Draft(std::shared_ptr<Shard> own) : description(own->description) {
    problem.shard = std::move(own);
  }
  virtual ~Draft() = default;
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;

  Description& description;
  Problem problem;  ///< the start is zeros unless the kind sets one

  /// For `[simulate]`.
  virtual void set_data(std::size_t /*i*/, std::span<const double> /*y*/) {
    throw input_error("this kind of problem cannot simulate its data; remove [simulate]");
  }
  /// In place of all that follows: a quick image for each centre of rotation, as pages.
  [[nodiscard]] virtual Array preview(const std::vector<double>& /*centers*/,
                                      Collective& /*collective*/) const {
    return {};
  }
  /// The data is final.
  virtual void study_data(Collective& /*collective*/) {}

  /// The values of an equation that are not left out.
  [[nodiscard]] virtual double used_values(std::size_t i) const {
    return static_cast<double>(problem.shard->values_in(i));
  }
  /// An equation's noise level, if the kind was told it.
  [[nodiscard]] virtual std::optional<double> own_delta(std::size_t /*i*/) const {
    return std::nullopt;
  }
  /// Standard deviations of one value.
  struct Misfit {
    double noise = 0;
    double model = 0;  ///< what the discrete model cannot represent
  };
  /// Nothing unless the kind can tell them from the data.
  virtual std::optional<Misfit> estimate_misfit(Collective& /*collective*/) { return std::nullopt; }

  /// The start and the norm of the noise are known, so defaults and weights may follow them.
  virtual void tune(std::optional<PriorTraits> /*prior*/, Collective& /*collective*/) {}
  /// Under a penalty: sets the problem's structure, and the weights of the values.
  virtual void prepare_for_penalty(Collective& /*collective*/) {}
  /// The trace of an equation's weights W over its used values.
  [[nodiscard]] virtual double weight_trace(std::size_t i) const { return used_values(i); }
};

/// A draft that knows the type of its shard.
template <class OwnShard>
class DraftOf : public Draft {
 public:
  explicit DraftOf(const std::shared_ptr<OwnShard>& own) : Draft(own), shard(*own) {}

  OwnShard& shard;
};

}  // namespace psgd
