#pragma once

#include <cstddef>
#include <optional>
#include <string>

// What the environment tells of the program that started this process.
namespace psgd {

/// If not, MPI need not start.
bool has_mpi_launcher();

/// Open MPI 4's `--enable-recovery`: no rank can end the launch, and mpirun waits for every one.
bool launcher_awaits_all();

/// One of several processes that were started together.
struct Copy {
  std::string launcher;
  std::size_t index = 0;
  std::size_t count = 1;
};

/// None if the launcher, if any, started only this one.
std::optional<Copy> as_one_of_several();

}  // namespace psgd
