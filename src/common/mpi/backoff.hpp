#pragma once

#include <algorithm>
#include <chrono>
#include <thread>

#include "base/stopwatch.hpp"

namespace psgd {

/// MPI's blocking calls spin, which starves the ranks that have work. A waiting rank polls instead
/// and sleeps for a small part of the time that it has waited, which bounds the delay it adds.
class Backoff {
 public:
  void pause() const {
    constexpr double spin = 15e-6;
    const double waited = clock_.seconds();
    if (waited < spin) return;
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::clamp(waited / 12, 20e-6, 2e-3)));
  }
  void restart() { clock_.restart(); }

 private:
  Stopwatch clock_;
};

}  // namespace psgd
