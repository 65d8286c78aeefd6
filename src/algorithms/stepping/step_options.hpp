#pragma once

#include <functional>

#include "algorithm/method.hpp"

// What the methods that step along a gradient share, whether on one equation or on all.
namespace psgd {

enum class StepLength : bool { projective, fixed };

struct StepStyle {
  std::string name;
  StepLength length = StepLength::projective;
  bool skips_within_noise = true;
  /// It takes the kind's cap and average. A baseline gets them only if the job asks.
  bool is_tuned = false;
};

std::vector<Option> step_options();

/// `automatic_step` is called only for a fixed step that the job leaves open.
StepRule read_step_rule(const Planning& planning, const StepStyle& style, double automatic_theta,
                        const std::function<double()>& automatic_step);

/// The part of a method's pace that follows from its rule.
Pace pace_of(const StepRule& rule);

/// Landweber's step 1 / C², for the largest `norm_square` of any rank.
double landweber_step(double norm_square, Collective& collective);

}  // namespace psgd
