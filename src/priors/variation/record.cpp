#include "variation/record.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace psgd {
namespace {

using Phase = Course::Phase;

Array table_of(const std::vector<double>& values, std::size_t columns) {
  return {{values.size() / columns, columns}, Vector::copy_of(view_of(values))};
}

}  // namespace

std::string choice_note(const Course& course, std::size_t image, std::size_t images) {
  const Candidate own = course.choice();
  const std::string place = images > 1 ? fmt::format("slice {}: ", image) : "";
  if (course.search.is_misled())
    return fmt::format(
        "{}neighbours share their noise, as after JPEG or resampling, so the weight {:.3g} is the "
        "one below which the image turns to speckle",
        place, own.penalty.weight);
  const std::string what =
      own.is_multiplicative()
          ? fmt::format("{:.0f} multiplicative steps, with no penalty,", own.multiplicative_steps)
      : own.penalty.rounding > 0 ? fmt::format("the weight {:.3g}, rounded below {:.3g},",
                                               own.penalty.weight, own.penalty.rounding)
                                 : fmt::format("the weight {:.3g}", own.penalty.weight);
  return fmt::format("{}{} predicted the held-out values best, in {}", place, what,
                     counted(course.search.trials.size(), "trial"));
}

void describe_choices(const std::vector<Course>& courses, const PenalisedFit& fit, Facts& facts) {
  std::vector<Candidate> choices;
  const double strongest = std::ranges::max(fit.scales, {}, &Scales::data_square).data_square;
  for (std::size_t image = 0; image < courses.size(); ++image) {
    if (courses[image].phase != Phase::waiting && fit.scales[image].data_square >= strongest / 10)
      choices.push_back(courses[image].choice());
  }
  if (choices.empty()) choices.push_back(courses.front().choice());
  if (fit.weight) choices = {{{*fit.weight, fit.rounding.value_or(0)}}};
  const auto middle = choices.begin() + std::ssize(choices) / 2;
  std::ranges::nth_element(choices, middle, {},
                           [](const Candidate& own) { return own.penalty.weight; });
  facts["prior.weight"] = middle->penalty.weight;
  facts["prior.rounding"] = middle->penalty.rounding;
  if (middle->is_multiplicative())
    facts["prior.multiplicative_steps"] = middle->multiplicative_steps;
}

void attach_searches(const std::vector<Course>& courses, Attachments& attachments) {
  std::vector<double> choices;
  std::vector<double> trials;
  const auto append = [](const Candidate& own, std::vector<double>& row) {
    row.insert(row.end(), {own.penalty.weight, own.penalty.rounding, own.multiplicative_steps});
  };
  for (std::size_t image = 0; image < courses.size(); ++image) {
    const Course& course = courses[image];
    append(course.phase == Phase::waiting ? Candidate{{NAN, NAN}} : course.choice(), choices);
    for (const Trial& trial : course.search.trials) {
      trials.push_back(static_cast<double>(image));
      append(trial.candidate, trials);
      trials.push_back(std::sqrt(trial.quality.score));
    }
  }
  attachments.arrays["prior/choices"] = table_of(choices, 3);
  if (!trials.empty()) attachments.arrays["prior/trials"] = table_of(trials, 5);
}

Ending ending_of(const std::vector<Course>& courses, const PenalisedFit& fit,
                 const StopRules& stop) {
  const auto which = [&](std::ptrdiff_t count) {
    return fit.is_part_of_stack  ? "some slices have"
           : courses.size() == 1 ? "the image has"
                                 : fmt::format("{} of {} slices {}", count, courses.size(),
                                               count == 1 ? "has" : "have");
  };
  if (const auto open = std::ranges::count_if(courses, std::not_fn(&Course::is_over)); open > 0) {
    const std::string fact = which(open) + " not converged" +
                             (courses.size() > 1 ? " in a slice's share of the budget" : "");
    if (stop.has_own_budget) return {stop.budget_reason, Verdict::unfinished, fact};
    return {stop.budget_reason, Verdict::doubtful,
            fact + ", and the default budget is used up; raise stop.epochs"};
  }
  if (const auto lost = std::ranges::count(courses, Phase::exhausted, &Course::phase); lost > 0) {
    return {StopReason::stalled, Verdict::doubtful,
            which(lost) +
                " not converged: the problem may be too ill-conditioned for so small a weight, or "
                "the model's derivative wrong; raise prior.weight, or test it with psgd_mpi check"};
  }
  if (std::ranges::any_of(courses, [](const Course& own) { return own.search.is_misled(); }))
    return {StopReason::converged, Verdict::approximate,
            "the noise is correlated, so the weight follows from where the image turns to speckle; "
            "try prior.weight if it looks too rough or too flat"};
  if (!fit.weight)
    return {StopReason::converged, Verdict::solved,
            "the image is the one that held-out values favour"};
  double square = 0;
  for (const Course& course : courses) square += course.residual_square;
  if (fit.scales.front().known_noise > 0 && std::sqrt(square) < 0.7 * stop.goal.value_or(0))
    return {StopReason::converged, Verdict::approximate,
            "the image has converged, but fits the data more closely than its noise, which may now "
            "be in it; if so, raise prior.weight"};
  return {StopReason::converged, Verdict::solved,
          "the image has converged at the given prior.weight"};
}

}  // namespace psgd
