#include "protocol/watch.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/text.hpp"

namespace psgd {

std::string Loss::described(const std::string& host) const {
  return fmt::format("rank {} on {} is lost, as {}", rank, host, cause);
}

Watch::Watch(std::size_t first, std::size_t end) : members_(end - first), silences_(end) {
  std::iota(members_.begin(), members_.end(), first);
}

void Watch::set_times(Timeout timeout, double limit) {
  timeout_ = timeout;
  limit_ = limit;
  for (const std::size_t rank : members_) hear(rank);
}

void Watch::pass(double seconds) {
  for (const std::size_t rank : members_) {
    silences_[rank] += timeout_.counted(seconds);
    if (silences_[rank] >= limit_) note_loss(rank, "it was silent for " + format_duration(limit_));
  }
  find_worst();
}

void Watch::hear(std::size_t rank) {
  const Health before = health(rank);
  if (before == Health::lost) return;
  silences_[rank] = 0;
  if (before == Health::overdue) find_worst();
}

void Watch::note_loss(std::size_t rank, const std::string& cause) {
  if (health(rank) == Health::lost) return;
  silences_[rank] = Timeout::none;
  losses_.push_back({rank, cause});
  worst_ = Health::lost;
}

void Watch::give_up_overdue() {
  for (const std::size_t rank : members_) {
    if (health(rank) == Health::overdue) note_loss(rank, "it was silent when the run had to stop");
  }
}

Health Watch::health(std::size_t rank) const {
  if (std::isinf(silences_[rank])) return Health::lost;
  return silences_[rank] > timeout_.overdue() ? Health::overdue : Health::well;
}

void Watch::drop_lost() {
  std::erase_if(members_, [&](std::size_t rank) { return health(rank) == Health::lost; });
  find_worst();
}

void Watch::find_worst() {
  worst_ = Health::well;
  for (const std::size_t rank : members_) worst_ = std::max(worst_, health(rank));
}

}  // namespace psgd
