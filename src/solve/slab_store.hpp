#pragma once

#include "numerics/payload.hpp"
#include "report/summary.hpp"

namespace psgd {

/// Some images of a stack that are done.
struct SlabRecord {
  std::vector<std::size_t> images;
  /// Those that the pilot had taken. After a larger budget, the slab must be solved again.
  std::uint64_t pilot_steps = 0;
  std::uint64_t steps = 0;
  double seconds = 0;  ///< of the run, when it came
  double data_square = 0;
  double noise_square = 0;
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
  /// Drops all slabs but those of a pilot of so many steps, and returns those.
  virtual std::vector<SlabRecord> keep_only(std::uint64_t pilot_steps) = 0;
  virtual void add(const SlabRecord& record, const Payload& images) = 0;
  /// The k-th image of a slab.
  virtual Vector image(const SlabRecord& record, std::size_t k) = 0;
};

std::unique_ptr<SlabStore> slabs_in_memory();

}  // namespace psgd
