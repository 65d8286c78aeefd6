#include "problem/problem.hpp"

#include <cmath>
#include <numeric>

#include "numerics/kernels.hpp"

namespace psgd {

Problem::Problem()
    : start([this] { return Vector(description.precision, description.unknowns); }) {}

void Problem::touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const {
  if (!equations.empty()) ranges.push_back({0, description.unknowns});
}

void Problem::set_data(std::size_t /*i*/, std::span<const double> /*y*/) {
  throw input_error("this kind of problem cannot simulate its data; remove [simulate]");
}

Region Problem::region_of(std::span<const std::size_t> equations) const {
  std::vector<Range> ranges;
  touched(equations, ranges);
  return covering_blocks(std::move(ranges), description.block_size, description.unknowns);
}

Region Problem::footprint() const {
  constexpr std::size_t piece = 1U << 16U;
  const Region everything{{0, description.unknowns}};
  Region region;
  std::vector<std::size_t> equations;
  for (std::size_t first = 0; first < size() && region != everything; first += piece) {
    equations.resize(std::min(piece, size() - first));
    std::iota(equations.begin(), equations.end(), first);
    touched(equations, region);
    region = covering_blocks(std::move(region), description.block_size, description.unknowns);
  }
  return region;
}

std::optional<Problem::Squares> Problem::find_residual(std::size_t i, View x) {
  residual_.resize(values_in(i));
  weighted_residual_.resize(residual_.size());
  if (!forward(i, x, residual_)) return std::nullopt;
  data(i, weighted_residual_);
  subtract(view_of(residual_), view_of(weighted_residual_), view_of(residual_));
  weighted_residual_ = residual_;
  weigh(i, weighted_residual_);
  const double plain = squared_norm(view_of(residual_));
  if (!std::isfinite(plain)) throw NotFinite{i};
  return Squares{plain, std::max(0.0, dot(view_of(residual_), view_of(weighted_residual_)))};
}

Problem::Step Problem::find_step(Stepper& stepper, std::size_t i, View x, const Region& region) {
  if (gradient_.empty()) gradient_ = Vector(description.precision, description.unknowns);
  const auto squares = find_residual(i, x);
  double gradient_square = 0;
  bool evaluated = squares.has_value();
  if (squares && stepper.needs_gradient(i, squares->weighted)) {
    for (const Range& range : region) fill(gradient_[range], 0);
    evaluated = add_adjoint(i, x, weighted_residual_, gradient_);
    for (const Range& range : region) gradient_square += squared_norm(gradient_[range]);
  }
  if (evaluated) return {stepper.length(i, squares->weighted, gradient_square), gradient_};
  stepper.cannot_evaluate();
  return {};
}

void Problem::take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                         Bounds bounds) {
  for (const std::size_t& i : equations) {
    const Region region = region_of({&i, 1});
    const Step step = find_step(stepper, i, x, region);
    if (step.length == 0) continue;
    for (const Range& range : region) {
      stepper.tally.gain +=
          add_scaled_clipped(-step.length, step.gradient[range], x[range], bounds);
    }
  }
}

Measurement Problem::sweep(View x, MutableView gradient) {
  Measurement total;
  for (std::size_t i = 0; i < size(); ++i) {
    const auto squares = find_residual(i, x);
    if (!squares || (gradient.size != 0 && !add_adjoint(i, x, weighted_residual_, gradient))) {
      ++total.unevaluable;
      continue;
    }
    total.residual_square += squares->plain;
    total.weighted_square += squares->weighted;
  }
  return total;
}

void Problem::add_all_adjoints(View x, std::span<const double> w, MutableView out) {
  for (std::size_t i = 0; i < size(); w = w.subspan(values_in(i++)))
    add_adjoint(i, x, w.first(values_in(i)), out);
}

std::vector<double> Problem::squared_norms() {
  if (size() == 0) return {};
  const Vector x = start();
  Vector gradient(description.precision, description.unknowns);
  std::vector<double> norms(size());
  for (std::size_t i = 0; i < size(); ++i) {
    const Random random(0, Purpose::probe, id(i));
    std::vector<double> signs(values_in(i));
    for (std::size_t k = 0; k < signs.size(); ++k) signs[k] = random.uniform(k) < 0.5 ? -1 : 1;
    add_adjoint(i, x, signs, gradient);
    for (const Range& range : region_of({&i, 1})) {
      norms[i] += squared_norm(gradient[range]);
      fill(gradient[range], 0);
    }
  }
  return norms;
}

void sum_over(Collective& collective, MutableView values) {
  std::vector<double> sums = to_doubles(values);
  collective.reduce(sums);
  copy(view_of(sums), values);
}

Vector leaders_start(Problem& problem, Collective& collective) {
  Vector x = collective.is_root
                 ? problem.start()
                 : Vector(problem.description.precision, problem.description.unknowns);
  sum_over(collective, x);
  return x;
}

}  // namespace psgd
