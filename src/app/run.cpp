#include "commands.hpp"
#include "launch/launch.hpp"
#include "signals.hpp"

namespace psgd {

Job JobArguments::read() const {
  return Job::load(Catalog::standard().schema(), file, {assignments});
}

ExitCode run_command(const RunArguments& arguments, const World& world) {
  const auto runtime = world.runtime(PSGD_VERSION);
  return launch([&] { return arguments.job.read(); },
                {arguments.folder, arguments.resume, arguments.fresh, arguments.quiet,
                 arguments.trace, was_signalled},
                runtime.get());
}

}  // namespace psgd
