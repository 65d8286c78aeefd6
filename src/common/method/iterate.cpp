#include "method/iterate.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {

Iterate::Iterate(RunState& state, const Settings& settings) : state_(state), settings_(settings) {
  if (settings.average && state.average.empty()) restart_average();
}

void Iterate::restart_average() {
  state_.average = state_.x;
  state_.average_from = state_.steps;
  state_.stamps.assign(ceil_div(state_.x.size(), settings_.block_size),
                       static_cast<double>(state_.steps));
}

template <class Action>
void Iterate::for_each_lag(Range range, Action&& action) const {
  const std::size_t block = settings_.block_size;
  const auto from = static_cast<double>(state_.average_from);
  const auto now = static_cast<double>(state_.steps);
  const std::size_t last = ceil_div(range.end, block);
  for (std::size_t first = range.begin / block, next = 0; first < last; first = next) {
    const double stamp = state_.stamps[first];
    for (next = first + 1; next < last && state_.stamps[next] == stamp;) ++next;
    if (stamp == now) continue;
    action(Range{first * block, std::min(next * block, range.end)},
           1 - std::pow((stamp - from) / (now - from), settings_.average_power + 1));
  }
}

double Iterate::dot_with(View d, const Region& region) const {
  double sum = 0;
  for_each_range(region, [&](Range at, Range part) { sum += dot(state_.x[at], d[part]); });
  return sum;
}

void Iterate::add(double scale, View d, const Region& region) {
  for_each_range(region, [&](Range at, Range part) {
    if (!state_.average.empty()) {
      for_each_lag(
          at, [&](Range run, double weight) { blend(weight, state_.x[run], state_.average[run]); });
      std::fill_n(&state_.stamps[at.begin / settings_.block_size],
                  ceil_div(at.size(), settings_.block_size), static_cast<double>(state_.steps));
    }
    add_scaled_clipped(scale, d[part], state_.x[at], settings_.bounds);
  });
}

Vector Iterate::snapshot() const {
  if (state_.average.empty()) return state_.x;
  Vector mean = state_.average;
  for_each_lag({0, mean.size()},
               [&](Range run, double weight) { blend(weight, state_.x[run], mean[run]); });
  clip(mean, settings_.bounds);  // rounding may have left them
  return mean;
}

void Iterate::return_to(View earlier, std::uint64_t step) {
  copy(earlier, state_.x);
  state_.steps = step;
  if (!state_.average.empty()) restart_average();
}

}  // namespace psgd
