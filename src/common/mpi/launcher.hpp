#pragma once

#include <cstdint>
#include <optional>
#include <string>

// What the environment tells of the program that started this process.
namespace psgd {

/// If not, MPI need not start.
bool has_mpi_launcher();

enum class Recovery : std::uint8_t {
  none,   ///< a death ends the launch
  ulfm,   ///< only MPI_Abort does
  total,  ///< nothing does, and mpirun waits for every rank: Open MPI 4's `--enable-recovery`
};
Recovery launcher_recovery();

/// One of several processes that were started together.
struct Copy {
  std::string launcher;
  std::size_t index = 0;
  std::size_t count = 1;
};

/// Before MPI has started: whether this process will be the server, or the first lone copy.
bool is_first_process();

/// None if the launcher, if any, started only this one.
std::optional<Copy> as_one_of_several();

}  // namespace psgd
