#pragma once

#include <deque>

#include "solve/server_run.hpp"

namespace psgd {

/// The server's side of a stack once its pilot is done: it hands out the other images in slabs, and
/// stores those as they come.
class SlabRun final : public Run {
 public:
  SlabRun(const Job& job, const Setup& setup, const ServerRun& pilot, Observer& observer,
          WorkerPool& pool, SlabStore& store);

  /// `outcome` is the pilot's, and gains the workers' records. Returns what interrupted it, if
  /// anything did.
  std::optional<StopReason> run(Outcome& outcome);
  [[nodiscard]] const std::vector<SlabRecord>& records() const { return records_; }

  [[nodiscard]] const RunState& state() const override { return state_; }
  [[nodiscard]] const Settings& settings() const override { return setup_.settings; }
  [[nodiscard]] std::optional<double> forecast() const override { return std::nullopt; }
  [[nodiscard]] Summary progress() const override;
  [[nodiscard]] Checkpoint checkpoint() const override;

 private:
  [[nodiscard]] PilotMark mark() const {
    return {pilot_.state().done.steps, settings().stop.budget};
  }
  void take_stock(const Outcome& outcome);
  void count(const SlabRecord& record);
  void keep(SlabRecord record, const Payload& images);
  void hand_out(std::size_t worker);
  void say_progress();

  const Job& job_;
  const Setup& setup_;
  const Stack& stack_;
  const ServerRun& pilot_;
  Observer& observer_;
  WorkerPool& pool_;
  SlabStore& store_;

  RunState state_;
  const Stopwatch clock_;
  std::vector<SlabRecord> records_;
  std::size_t done_ = 0;  ///< images
  std::size_t done_before_ = 0;
  std::deque<std::size_t> waiting_;
  std::size_t height_ = 1;
  std::size_t handed_out_ = 0;
  std::string lessons_;
  double next_note_ = 0;
};

}  // namespace psgd
