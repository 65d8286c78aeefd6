#pragma once

#include "numerics/payload.hpp"
#include "report/summary.hpp"

namespace psgd {

/// How far a pilot has come, and was allowed to. If either changes, its slabs must be solved again.
struct PilotMark {
  std::uint64_t steps = 0;
  std::uint64_t budget = 0;
  bool operator==(const PilotMark&) const = default;
};

/// Some images of a stack that are done.
struct SlabRecord {
  std::vector<std::size_t> images;
  PilotMark pilot;
  std::uint64_t steps = 0;  ///< an epoch has one for each equation, whatever the method
  double seconds = 0;       ///< of the run, when it came
  double data_square = 0;
  double noise_square = 0;
  double goal_square = 0;
  double residual_square = 0;
  /// Of the algorithm's own ending, if it had one.
  std::string reason;
  std::string verdict;
  std::string evidence;
  std::map<std::string, double> facts;
  std::vector<std::string> warnings;
  /// Arrays with a row for each image.
  std::map<std::string, std::vector<double>> rows;

  [[nodiscard]] std::string to_json() const;
  static SlabRecord from_json(const std::string& text);
};

class SlabStore {
 public:
  virtual ~SlabStore() = default;
  /// Drops all slabs but those of this pilot, and returns those.
  virtual std::vector<SlabRecord> keep_only(PilotMark pilot) = 0;
  virtual void add(const SlabRecord& record, const Payload& images) = 0;
  /// The k-th image of a slab.
  virtual Vector image(const SlabRecord& record, std::size_t k) = 0;
};

std::unique_ptr<SlabStore> slabs_in_memory();

}  // namespace psgd
