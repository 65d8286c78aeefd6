#include "problem/problem.hpp"

namespace psgd {

Payload Problem::unknown(Payload x, const Measurement& total) const {
  auto own = presenter->result(total);
  return own ? Payload(std::move(*own)) : std::move(x);
}

Payload Problem::result(Payload x, const Measurement& total) const {
  x = unknown(std::move(x), total);
  return description().frame ? Payload(description().frame->cropped(x.values)) : x;
}

void sum_over(Collective& collective, MutableView values) {
  std::vector<double> sums = to_doubles(values);
  collective.reduce(sums);
  copy(view_of(sums), values);
}

Vector shared_start(const Problem& problem, Collective& collective) {
  const Description& description = problem.description();
  Vector x =
      collective.is_root ? problem.start() : Vector(description.precision, description.unknowns);
  sum_over(collective, x);
  return x;
}

void naming_the_equation(const Shard& shard, const std::function<void()>& action) try {
  action();
} catch (const NotFinite& failure) {
  throw solver_error(
      "equation {} (counted from 0) gave a value that is infinite or not a number at or near the "
      "start; choose another problem.start",
      shard.id(failure.equation));
}

}  // namespace psgd
