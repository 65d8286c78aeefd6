#include "commands.hpp"
#include "generators/prior.hpp"
#include "generators/subspace.hpp"
#include "report/progress.hpp"
#include "setup/setup.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {

void pretrain_command(const JobArguments& arguments, const std::string& output, std::size_t steps) {
  Job job = Job::load(arguments.file, arguments.assignments);
  if (job.text("prior.kind") != "unet")
    throw job.error_at("prior.kind", R"(only "unet" is pretrained; set this key to it)");
  if (std::filesystem::exists(output))
    throw input_error("{}: this file exists; remove it, or name another with -o", output);
  if (!std::filesystem::is_directory(std::filesystem::absolute(output).parent_path()))
    throw input_error("{}: its folder does not exist; make it first", output);
  run_local_collective(1, [&](Collective& collective) {
    const Setup setup = load_equations(job, collective);
    const Description& description = setup.problem->description;
    const GeneratorOptions options = prior_options(job, description);
    say("pretraining on synthetic ellipses, with this job's geometry and noise level");
    Subspace subspace;
    naming_the_equation(setup, [&] {
      subspace =
          pretrain(*setup.problem, options, steps, collective, [&](std::size_t step, double error) {
            say(fmt::format("step {} of {}: the error is {:.2f} of that without the network", step,
                            steps, error));
          });
    });
    replace_file(output, [&](const std::filesystem::path& file) {
      write_subspace(file, subspace, description.shape, options.channels);
    });
    say(fmt::format("Wrote {} directions to {}; name it as prior.subspace in the job.",
                    subspace.directions.shape[0], output));
  });
}

}  // namespace psgd
