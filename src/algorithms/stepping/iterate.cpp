#include "stepping/iterate.hpp"

#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {

void Iterate::exchange_state(StateArchive& archive) {
  archive("average", average_);
  archive("stamps", stamps_);
  archive("average_from", average_from_);
}

void Iterate::restart_average() {
  average_ = state_.x;
  average_from_ = state_.done.steps;
  stamps_.assign(ceil_div(state_.x.size(), description_.block_size),
                 static_cast<double>(state_.done.steps));
}

template <class Action>
void Iterate::for_each_lag(Range range, Action&& action) const {
  const std::size_t block = description_.block_size;
  const auto from = static_cast<double>(average_from_);
  const auto now = static_cast<double>(state_.done.steps);
  const std::size_t last = ceil_div(range.end, block);
  for (std::size_t first = range.begin / block, next = 0; first < last; first = next) {
    const double stamp = stamps_[first];
    for (next = first + 1; next < last && stamps_[next] == stamp;) ++next;
    if (stamp == now) continue;
    action(Range{first * block, std::min(next * block, range.end)},
           1 - std::pow((stamp - from) / (now - from), power_ + 1));
  }
}

void Iterate::add(double scale, View d, const Region& region) {
  for_each_range(region, [&](Range at, Range part) {
    if (!average_.empty()) {
      for_each_lag(at,
                   [&](Range run, double weight) { blend(weight, state_.x[run], average_[run]); });
      std::fill_n(&stamps_[at.begin / description_.block_size],
                  ceil_div(at.size(), description_.block_size),
                  static_cast<double>(state_.done.steps));
    }
    add_scaled_clipped(scale, d[part], state_.x[at], description_.bounds);
    description_.clip_each(state_.x, at);
  });
}

Vector Iterate::estimate() const {
  if (average_.empty()) return state_.x;
  Vector mean = average_;
  for_each_lag({0, mean.size()},
               [&](Range run, double weight) { blend(weight, state_.x[run], mean[run]); });
  clip(mean, description_.bounds);  // rounding may have left them
  description_.clip_each(mean, {0, mean.size()});
  return mean;
}

}  // namespace psgd
