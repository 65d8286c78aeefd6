#include "commands.hpp"
#include "generators/priors.hpp"
#include "report/progress.hpp"
#include "solve/setup.hpp"

namespace psgd {

void pretrain_command(const JobArguments& arguments, const std::string& output, std::size_t steps) {
  const Job job = arguments.read();
  require_pretrainable(job);
  if (std::filesystem::exists(output))
    throw input_error("{}: this file exists; remove it, or name another with -o", output);
  if (!std::filesystem::is_directory(std::filesystem::absolute(output).parent_path()))
    throw input_error("{}: its folder does not exist; make it first", output);
  run_local_collective(1, [&](Collective& alone) {
    Choices choices(job);
    pretrain_to_file(choices, *load_equations(choices, alone), alone, steps, output, say);
  });
}

}  // namespace psgd
