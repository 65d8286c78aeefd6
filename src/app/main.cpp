#include <CLI/CLI.hpp>
#include <iostream>

#include "commands.hpp"

#include "solve/catalog.hpp"

namespace psgd {
namespace {

constexpr const char* introduction =
    R"(Solves large systems of equations F_i(x) = y_i by projective stochastic gradient steps.

  mpirun -n 16 psgd_mpi job.toml    rank 0 is the server, the others are workers
  psgd_mpi job.toml                 the same in one process

The same command goes on with a run that was stopped or killed.
)";

constexpr const char* closing = R"(A job is a TOML file. This one fits a network to a table:

  [problem]
  kind = "network"      # or linear, tomography, deblur, plugin
  task = "regress"
  table = "data.csv"
  target = "price"
  hidden = [32]
  test_rows = 0.2

"psgd_mpi reference" lists every key. Results go to job.out/: result.h5, summary.json, report.html.
Exit codes: 0 finished, 2 bad input, 3 the solver failed, 4 finished but doubtful,
75 stopped early with a checkpoint.)";

struct CommandLine {
  CLI::App app{introduction, "psgd_mpi"};
  RunArguments run;
  PreviewArguments wanted;
  std::vector<std::string> folders;
  std::string folder;
  std::string file;
  std::string input = "-";
  bool with_probabilities = false;
  std::optional<std::size_t> ranks;
  std::size_t steps = 1500;
  std::function<void()> subcommand;

  void add_set(CLI::App& command, const std::string& help) {
    command.add_option("--set", run.job.assignments, help)
        ->type_name("section.key=VALUE")
        ->allow_extra_args(false);
  }

  CLI::Option* add_job(CLI::App& command) {
    add_set(command, "Change one key of the job");
    return command.add_option("JOB", run.job.file, "The job, a TOML file");
  }

  CLI::App& add_command(const std::string& name, const std::string& help,
                        std::function<void()> action) {
    return *app.add_subcommand(name, help)
                ->footer("")
                ->callback([this, action = std::move(action)] { subcommand = action; });
  }

  void add_preview() {
    CLI::App& preview =
        add_command("preview", "Write one slice of a scan, by filtered back-projection",
                    [this] { preview_command(run.job, wanted); });
    add_job(preview)->required();
    preview.add_option("-o,--output", wanted.file,
                       "A .png or a .tif; by default the job's name with .preview.png");
    preview.add_option("--slice", wanted.slice, "Of the file, from 0; by default the middle one")
        ->check(CLI::Range(0, 1000000000));
    preview
        .add_option("--centers", wanted.centers,
                    "A picture for each of these rotation centres; auto for some around the job's")
        ->type_name("FROM:TO[:STEP]");
  }

  CommandLine() {
    app.footer(closing)->require_subcommand(0, 1)->set_version_flag("--version",
                                                                    "psgd_mpi " PSGD_VERSION);
    add_job(app);
    app.add_option("--out", run.folder, "The output folder; by default the job's name with .out")
        ->type_name("DIR");
    app.add_flag("--resume", run.resume, "Insist on a checkpoint")
        ->excludes(app.add_flag("--fresh", run.fresh, "Move an earlier run aside and start anew"));
    app.add_flag("--quiet", run.quiet, "Print only the outcome");
    app.add_flag("--trace", run.trace, "Write trace.csv, a line for each merged update");
    app.add_option("--status-file", run.status_file,
                   "Record how this launch ends, for a batch script")
        ->type_name("FILE")
        ->trigger_on_parse();

    CLI::App& check =
        add_command("check", "Validate a job; print its sizes and memory, and test its derivatives",
                    [this] { check_command(run.job, ranks); });
    add_job(check)->required();
    check
        .add_option("--ranks", ranks,
                    "Predict the memory for so many ranks, and the time by a short trial")
        ->check(CLI::Range(1, 1000000));
    add_preview();
    add_command("status", "Show the progress of a running, stopped or finished run",
                [this] { status_command(folder); })
        .add_option("DIR", folder, "The output folder")
        ->required();
    add_command("stop", "Ask a run to checkpoint and stop", [this] { stop_command(folder); })
        .add_option("DIR", folder, "The output folder")
        ->required();
    CLI::App& report = add_command("report", "Write a run's report, or compare several runs",
                                   [this] { report_command(folders, file); });
    report.add_option("DIR", folders, "Output folders")->required();
    report.add_option("-o,--output", file,
                      "By default DIR/report.html, or comparison.html for several folders");
    CLI::App& predict = add_command(
        "predict", "Print a trained network's predictions as CSV",
        [this] { predict_command(folder, input, run.job.assignments, with_probabilities); });
    predict.add_option("DIR", folder, "The output folder")->required();
    predict.add_option("INPUT", input, "A table or an array; by default, or for -, standard input");
    predict.add_flag("--probabilities", with_probabilities,
                     "After the label, a column for each class");
    add_set(predict, "Say how INPUT is written, as with problem.skip_lines=2");
    CLI::App& pretrain = add_command("pretrain", "Learn a subspace for the job's prior",
                                     [this] { pretrain_command(run.job, file, steps); });
    add_job(pretrain)->required();
    pretrain.add_option("-o,--output", file, "The HDF5 file to write")->required();
    pretrain.add_option("--steps", steps, "Training steps")
        ->check(CLI::Range(2, 100000000))
        ->capture_default_str();
    add_command("reference", "Print every job key, as Markdown",
                [] { std::cout << Catalog::standard().schema().reference(); });
  }
};

ExitCode run_program(int count, char** words) {
  CommandLine line;
  std::string misuse;
  try {
    line.app.parse(count, words);
    if (!line.subcommand && line.run.job.file.empty()) misuse = "name a job file";
  } catch (const CLI::Success& request) {
    return static_cast<ExitCode>(line.app.exit(request));
  } catch (const CLI::ParseError& failure) {
    misuse = failure.what();
  }
  if (!misuse.empty() || !line.subcommand) return run_command(line.run, misuse);
  line.subcommand();
  return ExitCode::finished;
}

}  // namespace
}  // namespace psgd

int main(int count, char** words) try {
  return static_cast<int>(psgd::run_program(count, words));
} catch (const std::exception&) {
  const psgd::Error error = psgd::current_error();
  psgd::print_error(error);
  return static_cast<int>(error.code);
}
