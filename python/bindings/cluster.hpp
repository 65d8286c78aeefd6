#pragma once

#include <pybind11/pybind11.h>

#include "mpi/world.hpp"

namespace psgd {

/// The ranks that run one script. It is never destroyed, since MPI may call it at any exit.
class Cluster {
 public:
  explicit Cluster(Timeout timeout);

  /// Every rank must call it once, unless it throws.
  void join();
  /// Null for a single rank.
  Runtime* runtime = nullptr;

  /// What each rank that is left gives, with its number, and the server first. None if this rank is
  /// lost, or all others are. A rank whose script has ended gives no bytes.
  std::vector<std::pair<std::size_t, std::string>> gather(const std::string& own);
  /// Answers the others until their scripts have ended too, so that none waits for this one.
  void leave(ExitCode code);

 private:
  World world_;
};

void define_cluster(pybind11::module_& module);

}  // namespace psgd
