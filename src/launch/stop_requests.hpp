#pragma once

#include "launch/launch.hpp"

namespace psgd {

/// The ways to stop a run from outside: a signal, the wall time and `psgd_mpi stop`.
class StopRequests {
 public:
  /// The wall time counts from now.
  StopRequests(const Job& job, const LaunchOptions& options, const RunFolder& folder)
      : options_(options), folder_(folder), wall_time_(job.seconds("stop.wall_time")) {}

  /// Cheap enough to be asked at every message. An answer, once given, stays.
  std::optional<StopReason> reason() {
    if (!reason_) reason_ = look();
    return reason_;
  }

 private:
  std::optional<StopReason> look() {
    const double now = clock_.seconds();
    if (options_.is_signalled()) return StopReason::signal;
    if (wall_time_ && now >= *wall_time_) return StopReason::wall_time;
    if (now < next_look_) return std::nullopt;
    next_look_ = now + 0.05;
    std::error_code ignored;
    if (std::filesystem::exists(folder_.stop_request(), ignored)) return StopReason::requested;
    return std::nullopt;
  }

  const LaunchOptions& options_;
  const RunFolder& folder_;
  const std::optional<double> wall_time_;
  const Stopwatch clock_;
  double next_look_ = 0;
  std::optional<StopReason> reason_;
};

}  // namespace psgd
