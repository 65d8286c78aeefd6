#pragma once

#include <functional>
#include <memory>

#include "algorithm/algorithm.hpp"
#include "options/choices.hpp"

namespace psgd {

/// What the stopping rules, and `check`, must know of an algorithm.
struct Pace {
  std::uint64_t epoch_steps = 1;
  /// Steps cease at this multiple of the noise level.
  double least_tau = 1;
  /// The default budget is never below this.
  double least_epochs = 0;
  /// It gains far less in an epoch than the kind's own method, so it is given longer to stall.
  bool is_slow = false;
  /// Whether stopping it at the noise level keeps the noise out of x.
  bool regularises = true;
  /// It knows when its x is ready, and the default rules on the residual must not end it sooner.
  bool ends_itself = false;
  /// Whether it acts on `noise.estimate`, for a kind that has no estimate of its own.
  bool estimates_noise = false;
  /// Of the iterate, at the server's peak: x, a snapshot and a checkpoint, and its own.
  double server_copies = 3;
  /// Those of its attachments that have a row for each image.
  std::vector<std::string> arrays_by_image;
  std::string divergence_remedy = "check the model with psgd_mpi check";
};

/// In bytes, for some number of workers.
struct Holdings {
  double workers = 1;
  double x = 0;
  double shard = 0;
  double footprint = 0;   ///< the largest
  double footprints = 0;  ///< their sum
  double batch = 0;       ///< what a group of equations touches
};

struct RankBytes {
  double server = 0;
  double worker = 0;
};

/// An algorithm with its options settled for one problem.
class Plan {
 public:
  virtual ~Plan() = default;

  [[nodiscard]] virtual Pace pace() const = 0;
  /// At the peak. A worker keeps its footprint for evaluations; and of a batch its start, its
  /// update and scratch, twice over if the next travels meanwhile.
  [[nodiscard]] virtual RankBytes memory(const Holdings& own) const {
    return {pace().server_copies * own.x + own.workers * own.batch,
            own.shard + 2 * own.footprint + (own.workers > 1 ? 7 : 2.5) * own.batch};
  }
  /// Neither half may outlive the plan.
  [[nodiscard]] virtual std::unique_ptr<Algorithm> algorithm(const ServerContext& server) const = 0;
  [[nodiscard]] virtual std::unique_ptr<TaskRunner> runner(Workspace& workspace) const = 0;
};

/// Every rank makes the plan at once, so it may measure the problem through `collective`.
struct Planning {
  Choices& choices;
  const Problem& problem;
  Collective& collective;
  const std::vector<std::size_t>& shard_sizes;
  std::vector<std::string>& notes;  ///< printed after loading
};

/// A value of `method.name`.
struct Method {
  std::string name;
  std::vector<Option> options;  ///< methods may share some
  std::function<std::unique_ptr<Plan>(const Planning&)> plan;
};

}  // namespace psgd
