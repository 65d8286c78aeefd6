#pragma once

#include <functional>
#include <thread>

namespace psgd {

/// Calls a function on a thread of its own, at once and then for as long as it lives. The function
/// gets the seconds since its last call, and returns those until its next.
class Ticker {
 public:
  explicit Ticker(std::function<double(double)> tick);

 private:
  std::jthread thread_;
};

}  // namespace psgd
