#pragma once

#include "algorithm/algorithm.hpp"
#include "variation/misfit.hpp"

namespace psgd {

/// The arrays that equations address. They are as long as x, but only the windows cost memory.
struct Addressed {
  Vector ahead;
  Vector gradients;
};

/// One worker's window of one part, on its way through a leg. A step is a pass over some equations,
/// and then `use_gradient`.
class Window {
 public:
  Window(const PenalisedFit& fit, std::size_t part, const Workspace& workspace,
         std::shared_ptr<Addressed> addressed);

  void begin(const Leg& leg, const Payload& payload);
  [[nodiscard]] const Leg& leg() const { return leg_; }
  [[nodiscard]] const Part& part() const { return part_; }
  [[nodiscard]] bool is_done() const { return step_ == steps(); }
  /// Windows with the same one take the same batches in their next pass.
  [[nodiscard]] auto stage() const {
    return std::tuple(!leg_.finds_curvatures, leg_.finds_curvatures ? 0 : leg_.batches, step_);
  }

  /// Appends the equations of the next pass. For the curvatures, it fills its part of `ones`.
  void begin_pass(std::vector<std::size_t>& equations, MutableView ones);
  void respond(std::size_t i, MutableView values);
  void note_unevaluable(std::size_t count) {
    report_.last.unevaluable += static_cast<double>(count);
  }
  void use_gradient() { use_gradient(gradient_); }

  /// In a part that is shared, these two take the place of `use_gradient`.
  [[nodiscard]] Message overlap() const;
  void take_overlap(const Payload& payload);

  [[nodiscard]] Message report();

 private:
  [[nodiscard]] Vector new_array() const {
    return {problem_.description().precision, grid_.size()};
  }
  [[nodiscard]] std::size_t steps() const { return leg_.epochs * leg_.batches; }
  void use_gradient(View gradient);
  [[nodiscard]] Variation variation() const;
  void set_curvatures(View sums);

  const Grid& grid_;
  const Problem& problem_;
  const Part& part_;
  const Member& member_;
  const Scales& scales_;
  const Vector& given_curvatures_;
  Range extent_;
  Misfit misfit_;

  std::shared_ptr<Addressed> addressed_;
  MutableView gradient_;
  Vector curvatures_;
  std::vector<Vector> storage_;
  Iterates iterates_;

  Leg leg_;
  std::vector<std::size_t> order_;
  std::size_t step_ = 0;
  LegReport report_;
};

}  // namespace psgd
