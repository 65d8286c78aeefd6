#pragma once

#include "launch/launch.hpp"

namespace psgd {

/// The ways to stop a run from outside: a signal, the wall time and `psgd_mpi stop`.
class StopRequests {
 public:
  /// The wall time counts from now. A file at `request`, unless that is empty, asks for a stop.
  StopRequests(const Job& job, const LaunchOptions& options, std::filesystem::path request)
      : options_(options),
        request_(std::move(request)),
        wall_time_(job.seconds("stop.wall_time")) {}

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
    if (now < next_look_ || request_.empty()) return std::nullopt;
    next_look_ = now + 0.05;
    std::error_code ignored;
    if (std::filesystem::exists(request_, ignored)) return StopReason::requested;
    return std::nullopt;
  }

  const LaunchOptions& options_;
  const std::filesystem::path request_;
  const std::optional<double> wall_time_;
  const Stopwatch clock_;
  double next_look_ = 0;
  std::optional<StopReason> reason_;
};

}  // namespace psgd
