#include "row_steps/sampler.hpp"

#include <algorithm>
#include <numeric>

namespace psgd {

void Sampler::set_weights(std::vector<double> weights) {
  const double mean =
      std::reduce(weights.begin(), weights.end()) / static_cast<double>(weights.size());
  std::vector<std::size_t> light;
  std::vector<std::size_t> heavy;
  cells_.resize(weights.size());
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = mean > 0 ? weights[i] / mean : 1;
    cells_[i] = {1, i};
    (weights[i] < 1 ? light : heavy).push_back(i);
  }
  while (!light.empty() && !heavy.empty()) {
    const std::size_t poor = light.back();
    const std::size_t rich = heavy.back();
    light.pop_back();
    cells_[poor] = {weights[poor], rich};
    weights[rich] -= 1 - weights[poor];
    if (weights[rich] >= 1) continue;
    heavy.pop_back();
    light.push_back(rich);
  }
}

void Sampler::shuffle(std::uint64_t first, std::vector<std::size_t>& drawn) const {
  // Far from the counters of single draws.
  constexpr std::uint64_t shuffles = std::uint64_t{1} << 61U;
  const std::size_t size = groups_.back().end;
  for (std::size_t k = 0; k < drawn.size();) {
    const std::size_t position = (first + k) % size;
    const auto group = std::ranges::upper_bound(groups_, position, {}, &Group::end);
    const std::size_t begin = group == groups_.begin() ? 0 : (group - 1)->end;
    const std::size_t length = (group->end - begin) / group->abreast;
    const Permutation order(length, random_, shuffles + first + k - (position - begin));
    const std::span run =
        std::span(drawn).subspan(k, std::min(group->end - position, drawn.size() - k));
    if (group->abreast == 1) order.fill(position - begin, run);
    for (std::size_t j = 0, turn = position - begin; group->abreast > 1 && j < run.size();
         ++j, ++turn)
      run[j] = turn % group->abreast * length + order(turn / group->abreast);
    for (std::size_t& equation : run) equation += begin;
    k += run.size();
  }
}

// Visiting each cell once an epoch varies less than independent draws would.
void Sampler::redirect_by_norm(std::uint64_t first, std::vector<std::size_t>& drawn) const {
  std::array<std::uint64_t, 2> coins{};  // one random block serves four draws
  for (std::size_t k = 0; k < drawn.size(); ++k) {
    const std::uint64_t number = first + k;
    if (k == 0 || number % 4 == 0) coins = random_.bits(number / 4);
    const Cell cell = cells_[drawn[k]];
    const auto coin = static_cast<std::uint32_t>(coins[number % 4 / 2] >> (number % 2 * 32));
    drawn[k] += static_cast<std::size_t>(coin * 0x1p-32 >= cell.keep) * (cell.other - drawn[k]);
  }
}

std::vector<std::size_t> Sampler::draw(Order order, std::uint64_t first, std::size_t count) const {
  const std::size_t size = groups_.back().end;
  std::vector<std::size_t> drawn(size == 0 ? 0 : count);
  switch (order) {
    case Order::cyclic:
      for (std::size_t k = 0; k < drawn.size(); ++k) drawn[k] = (first + k) % size;
      break;
    case Order::uniform:
      for (std::size_t k = 0; k < drawn.size(); ++k) drawn[k] = random_.index(first + k, size);
      break;
    case Order::shuffle:
      shuffle(first, drawn);
      break;
    case Order::norm:
      shuffle(first, drawn);
      redirect_by_norm(first, drawn);
      break;
  }
  return drawn;
}

}  // namespace psgd
