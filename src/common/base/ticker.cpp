#include "base/ticker.hpp"

#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/stopwatch.hpp"

namespace psgd {

Ticker::Ticker(std::function<double(double)> tick)
    : thread_([tick = std::move(tick)](const std::stop_token& stop) {
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any waiting;
        for (Stopwatch clock; !stop.stop_requested();) {
          const double pause = tick(std::exchange(clock, {}).seconds());
          waiting.wait_for(lock, stop, std::chrono::duration<double>(pause), [] { return false; });
        }
      }) {}

}  // namespace psgd
