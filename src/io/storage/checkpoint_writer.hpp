#pragma once

#include <chrono>
#include <future>

#include "storage/run_folder.hpp"

namespace psgd {

/// Writes a run's checkpoints, the periodic ones on a thread of their own.
class CheckpointWriter {
 public:
  explicit CheckpointWriter(RunFolder& folder) : folder_(folder) {}

  /// Throws if the last write failed.
  bool is_idle() {
    if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      writing_.get();
    return !writing_.valid();
  }

  void write_in_background(Checkpoint checkpoint) {
    // The future would keep a captured copy until it is next looked at.
    writing_ = std::async(std::launch::async, [this, copy = std::move(checkpoint)]() mutable {
      folder_.save_checkpoint(std::exchange(copy, {}));
    });
  }

  void write_now(const Checkpoint& checkpoint) {
    wait();
    folder_.save_checkpoint(checkpoint);
  }

  void wait() {
    if (writing_.valid()) writing_.get();
  }

 private:
  RunFolder& folder_;

  std::future<void> writing_;
};

}  // namespace psgd
