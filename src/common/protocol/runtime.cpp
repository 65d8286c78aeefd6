#include "protocol/runtime.hpp"

namespace psgd {

bool Runtime::outlast(const std::function<void()>& attempt, const std::function<bool()>& goes_on) {
  while (true) {
    try {
      attempt();
      return true;
    } catch (const WorkersLost&) {
      // What the attempt held is freed before the next one.
    }
    bool is_wanted = false;
    try {
      is_wanted = goes_on();
    } catch (const std::exception&) {
      regroup(false);
      throw;
    }
    if (!regroup(is_wanted)) return false;
  }
}

}  // namespace psgd
