#pragma once

#include <chrono>
#include <future>

#include "numerics/kernels.hpp"
#include "storage/run_folder.hpp"

namespace psgd {

/// Writes a run's checkpoints, the periodic ones on a thread of their own.
class CheckpointWriter {
 public:
  CheckpointWriter(RunFolder& folder, std::string job, Identity identity)
      : folder_(folder), job_(std::move(job)), identity_(std::move(identity)) {}

  /// Throws if the last write failed.
  bool is_idle() {
    if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      writing_.get();
    return !writing_.valid();
  }

  void write_in_background(const RunState& state) {
    // The future would keep a captured copy until it is next looked at.
    writing_ = std::async(std::launch::async,
                          [this, copy = state]() mutable { write(std::exchange(copy, {})); });
  }

  void write_now(const RunState& state) {
    wait();
    write(state);
  }

  void wait() {
    if (writing_.valid()) writing_.get();
  }

 private:
  void write(const RunState& state) {
    if (!std::isfinite(squared_norm(state.x)))
      throw solver_error("the run diverged by step {}: x is no longer finite", state.steps);
    folder_.save_checkpoint(state, job_, identity_);
  }

  RunFolder& folder_;
  std::string job_;
  Identity identity_;
  std::future<void> writing_;
};

}  // namespace psgd
