#include "variation/overlaps.hpp"

#include <algorithm>

#include "numerics/kernels.hpp"
#include "variation/messages.hpp"

namespace psgd {

Overlaps::Overlaps(const Grid& grid, const Part& part, Precision precision)
    : part_(part), sum_(precision, grid.size()) {
  for (std::size_t k = 0; k < 2 + grid.directions(); ++k)
    iterates_.emplace_back(precision, grid.size());
}

// In the order of the workers, so that a sum does not depend on who answered first.
std::vector<Payload> Overlaps::answers(const std::vector<Payload>& sent) {
  const auto shares_all = [&](const Member& member) {
    return region_size(member.gradient_out) == sum_.size();
  };
  if (std::ranges::all_of(part_.members, shares_all)) {
    Vector total = Vector::uninitialized(sum_.precision(), sum_.size());
    add(sent[0].values, sent[1].values, total);
    for (const Payload& more : std::span(sent).subspan(2)) add_scaled(1, more.values, total);
    return {sent.size(), Payload(std::move(total))};
  }
  const std::vector<MutableView> iterates(iterates_.begin(), iterates_.end());
  for (const Member& member : part_.members) {
    for (const Range& range : member.gradient_out) fill(sum_[range], 0);
  }
  for (std::size_t k = 0; k < sent.size(); ++k) {
    const Member& member = part_.members[k];
    const View values = sent[k].values;
    for_each_range(member.gradient_out,
                   [&](Range at, Range packed) { add_scaled(1, values[packed], sum_[at]); });
    Bundle()
        .add(iterates, member.lent)
        .unpack(values[{region_size(member.gradient_out), values.size}]);
  }
  std::vector<Payload> found;
  found.reserve(sent.size());
  for (const Member& member : part_.members)
    found.emplace_back(
        Bundle().add({sum_}, member.gradient_in).add(iterates, member.margin).pack());
  return found;
}

}  // namespace psgd
