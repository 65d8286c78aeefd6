#include <iostream>

#include "commands.hpp"
#include "launch/launch.hpp"
#include "mpi/launcher.hpp"
#include "mpi/world.hpp"
#include "signals.hpp"

namespace psgd {

Job JobArguments::read() const {
  return Job::load(Catalog::standard().schema(), file, {assignments});
}

ExitCode run_command(const RunArguments& arguments, const std::string& misuse) {
  catch_signals();
  LaunchOptions options{arguments.folder, arguments.resume, arguments.fresh,
                        arguments.quiet,  arguments.trace,  was_signalled};
  // The job comes first for its timeout. An error in it must wait until the ranks can agree on one.
  std::optional<Job> job;
  std::exception_ptr refusal;
  try {
    if (is_first_process()) options.status = StatusFile(arguments.status_file);
    if (!misuse.empty()) throw input_error("{}; see psgd_mpi --help", misuse);
    job = arguments.job.read();
  } catch (const std::exception&) {
    refusal = std::current_exception();
  }
  World world(job ? timeout_of(*job) : Timeout{});

  ExitCode code = ExitCode::finished;
  try {
    Runtime* const runtime = world.runtime(PSGD_VERSION);
    options.status.add("ranks", runtime != nullptr ? runtime->ranks() : 1);
    code = launch(
        [&] {
          if (refusal) std::rethrow_exception(refusal);
          return *job;
        },
        options, runtime);
  } catch (const std::exception&) {
    // Every rank meets the same error; one prints it.
    const Error error = current_error();
    if (world.is_first()) print_error(error);
    if (world.is_server() && !world.is_first())
      std::cerr << "psgd_mpi: this lone copy from srun or another launcher ends; use mpirun\n";
    if (world.is_server()) code = error.code;
  }
  options.status.add("exit", static_cast<int>(code));
  world.end(code);
  return code;
}

}  // namespace psgd
