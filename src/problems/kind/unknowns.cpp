#include "kind/unknowns.hpp"

#include <cmath>

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

Shape squeezed(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// A vector's values in the order of x.
std::vector<double> placed(const std::vector<double>& values, const Description& description) {
  std::vector<double> x(values.size());
  for (std::size_t k = 0; k < x.size(); ++k) x[description.place_of(k)] = values[k];
  return x;
}

Vector placed(Vector values, const ArraySource& array, const Description& description) {
  if (!description.fills_by_columns || !array.is_vector()) return values;
  const std::vector<double> x = placed(to_doubles(values), description);
  return converted(view_of(x), values.precision());
}

std::unique_ptr<ArraySource> open_unknowns(const Source& source, const Description& description) {
  auto array = open_array(source);
  const Shape shape = description.result_shape();
  const bool is_flat = array->is_vector() || shape.size() == 1;
  if (element_count(array->shape) != element_count(shape) ||
      (!is_flat && squeezed(array->shape) != squeezed(shape))) {
    throw input_error("{}: has the shape {}, but the unknown has {}{}", array->label,
                      format_shape(array->shape), format_shape(shape),
                      source.input ? "" : misreading_hint(array->shape, element_count(shape)));
  }
  return array;
}

/// Empty unless the job has a list at `key`.
std::vector<double> listed_values(const Job& job, const std::string& key,
                                  const Description& description) {
  const std::size_t unknowns = element_count(description.result_shape());
  if (!job.given(key) || !job.values().at(key).is_list) return {};
  std::vector<double> values = job.numbers(key);
  if (values.size() != unknowns || job.list(key).size() != unknowns) {
    throw job.error_at(key,
                       fmt::format("it lists {}, but there are {}; give a number for each",
                                   counted(values.size(), "number"), counted(unknowns, "unknown")));
  }
  return to_doubles(description.extended(Vector::copy_of(view_of(placed(values, description)))));
}

/// Empty unless the job has a bound for each unknown at `key`.
std::vector<double> bounds_at(const Job& job, const std::string& key,
                              const Description& description) {
  const auto source = job.source(key);
  if (!source) return listed_values(job, key, description);
  const auto array = open_unknowns(*source, description);
  return to_doubles(
      description.extended(placed(array->read_all(Precision::f64), *array, description)));
}

void require_room(const Job& job, Bounds bounds, const std::string& whose) {
  if (bounds.lower <= bounds.upper && bounds.lower < HUGE_VAL && bounds.upper > -HUGE_VAL) return;
  throw job.error_at(job.given("problem.upper") ? "problem.upper" : "problem.lower",
                     fmt::format("no value{} lies between the lower bound {} and the upper bound "
                                 "{}; correct one of them",
                                 whose, bounds.lower, bounds.upper));
}

Vector within_bounds(Vector x, const Description& description) {
  clip(x, description.bounds);
  description.clip_each(x, {0, x.size()});
  return x;
}

}  // namespace

Vector read_unknowns(const Source& source, const Description& description) {
  const auto array = open_unknowns(source, description);
  return placed(array->read_finite(description.precision), *array, description);
}

void choose_bounds(Choices& choices, Description& description) {
  const Job& job = choices.job;
  std::vector<Bounds> each;
  if (description.bounds_of_each) each = *description.bounds_of_each;
  for (const auto& [key, side] :
       {std::pair("problem.lower", &Bounds::lower), std::pair("problem.upper", &Bounds::upper)}) {
    const double none = Bounds{}.*side;
    double& common = description.bounds.*side;
    common = choices.switchable(key, common == none ? std::nullopt : std::optional(common))
                 .value_or(none);
    if (!job.given(key)) continue;
    const std::vector<double> own = bounds_at(job, key, description);
    if (!own.empty()) each.resize(description.unknowns, description.bounds);
    for (std::size_t k = 0; k < each.size(); ++k) each[k].*side = own.empty() ? common : own[k];
  }
  if (each.empty()) return require_room(job, description.bounds, "");
  description.bounds = each.front();
  for (std::size_t k = 0; k < each.size(); ++k) {
    require_room(job, each[k], fmt::format(" of unknown {} (from 0)", k));
    description.bounds = {std::min(description.bounds.lower, each[k].lower),
                          std::max(description.bounds.upper, each[k].upper)};
  }
  description.bounds_of_each = std::ranges::count(each, description.bounds) == std::ssize(each)
                                   ? nullptr
                                   : std::make_shared<const std::vector<Bounds>>(std::move(each));
}

void choose_start(const Job& job, Problem& problem) {
  if (job.given("problem.start")) problem.unchanged = nullptr;
  if (problem.unchanged) {
    problem.unchanged = [own = std::move(problem.unchanged), description = problem.description()] {
      return within_bounds(own(), description);
    };
  }
  problem.start = [own = std::move(problem.start), source = job.source("problem.start"),
                   list = listed_values(job, "problem.start", problem.description()),
                   level = job.number("problem.start"), description = problem.description()] {
    Vector x = source          ? description.extended(read_unknowns(*source, description))
               : !list.empty() ? converted(view_of(list), description.precision)
               : level || !own ? Vector(description.precision, description.unknowns)
                               : own();
    if (level) fill(x, *level);
    return within_bounds(std::move(x), description);
  };
}

}  // namespace psgd
