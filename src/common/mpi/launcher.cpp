#include "mpi/launcher.hpp"

#include <cstdlib>

namespace psgd {
namespace {

bool is_set(const char* name) { return std::getenv(name) != nullptr; }

std::size_t number_in(const char* name) {
  return is_set(name) ? std::strtoul(std::getenv(name), nullptr, 10) : 0;
}

bool is_on(const char* name) {
  return number_in(name) != 0 || (is_set(name) && std::string_view(std::getenv(name)) == "true");
}

}  // namespace

bool has_mpi_launcher() {
  return is_set("OMPI_COMM_WORLD_SIZE") || is_set("PMIX_RANK") || is_set("PMI_RANK");
}

Recovery launcher_recovery() {
  if (is_on("OMPI_MCA_mpi_ft_enable")) return Recovery::ulfm;
  return is_on("OMPI_MCA_orte_enable_recovery") ? Recovery::total : Recovery::none;
}

bool is_first_process() {
  return number_in("PMIX_RANK") == 0 && as_one_of_several().value_or(Copy{}).index == 0;
}

std::optional<Copy> as_one_of_several() {
  struct Names {
    const char* launcher;
    const char* index;
    const char* count;
  };
  // The innermost first: mpirun may itself run within a step of srun.
  for (const Names names :
       {Names{"another Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        Names{"srun or another MPI's launcher", "PMI_RANK", "PMI_SIZE"},
        Names{"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"}}) {
    if (!is_set(names.count)) continue;
    // Under `srun --pty` only the first task runs, as the user's shell.
    if (number_in(names.count) < 2 || is_set("SLURM_PTY_PORT")) break;
    return Copy{names.launcher, number_in(names.index), number_in(names.count)};
  }
  return std::nullopt;
}

}  // namespace psgd
