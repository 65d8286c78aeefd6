#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "solve/setup.hpp"

namespace psgd {

/// A folder of input files that lasts as long as this object.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::filesystem::path folder;

  void write_array(const std::string& name, const Shape& shape,
                   const std::vector<double>& values) const;
  /// `problem` is the body of the job's `[problem]`, and may go on with other sections.
  [[nodiscard]] Job job(const std::string& problem,
                        const std::vector<std::string>& assignments = {}) const;
};

/// A job's equations as one worker holds them.
struct Loaded {
  explicit Loaded(const Job& job)
      : problem(set_up_alone(job).problem),
        evaluator(problem.shard->evaluator()),
        start(problem.start()) {}

  Problem problem;
  std::unique_ptr<Evaluator> evaluator;
  Vector start;
};

std::vector<double> normals(std::size_t count, std::uint64_t seed, double deviation = 1);

/// Writes A.npy and b.npy, with b = A x + noise for the x that it returns.
std::vector<double> write_system(const Scratch& scratch, std::size_t rows, std::size_t columns,
                                 std::uint64_t seed, double noise = 0);
inline const std::string linear_job = "kind = 'linear'\nmatrix = 'A.npy'\nrhs = 'b.npy'\n";

double relative_distance(View found, View expected);

}  // namespace psgd
