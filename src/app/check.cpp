#include "base/text.hpp"
#include "commands.hpp"
#include "problem/derivative_check.hpp"
#include "report/progress.hpp"
#include "solve/prediction.hpp"

namespace psgd {
namespace {

void say_sizes(const Job& job, const Setup& setup, double program_bytes, std::size_t workers) {
  const Description& description = setup.problem.description();
  say(fmt::format("{}: {} equations, {} unknowns, result of shape {}; {} in {} precision",
                  job.kind(), description.equations, description.unknowns,
                  format_shape(description.result_shape()), setup.method,
                  description.precision == Precision::f32 ? "single" : "double"));
  if (const auto& stack = setup.problem.stack)
    say(fmt::format("these are a pilot of {} of the {} slices; the rest go in slabs",
                    stack->pilot.size(), stack->images));
  for (const std::string& note : setup.problem.notes) say(note);
  for (const std::string& warning : setup.problem.warnings) say("warning: " + warning);
  if (setup.problem.doubt) say("warning: " + *setup.problem.doubt);
  const RankBytes bytes =
      predict_memory(job, setup, std::max(0.0, present_memory_bytes() - program_bytes), workers);
  // MPI and the kernels' code, and on the server that of the outputs.
  constexpr RankBytes libraries{18e6, 12e6};
  say(fmt::format("memory at {} ranks, roughly: {} a worker, {} on the server", workers + 1,
                  format_bytes(program_bytes + libraries.worker + bytes.worker),
                  format_bytes(program_bytes + libraries.server + bytes.server)));
}

/// Of the norms that are not zero.
std::string spread_of(std::vector<double> squares, std::string_view noun) {
  const std::size_t zeros = std::erase(squares, 0.0);
  if (squares.empty()) return fmt::format("all {}s are zero", noun);
  const auto [least, most] = std::ranges::minmax(squares);
  return fmt::format("{} norms from {:.3g} to {:.3g}, a spread of {:.3g}{}", noun, std::sqrt(least),
                     std::sqrt(most), std::sqrt(most) / std::sqrt(least),
                     zeros == 0 ? "" : ", besides " + counted(zeros, fmt::format("zero {}", noun)));
}

void say_norms(const Problem& problem) {
  const auto evaluator = problem.shard->evaluator();
  const Vector x = problem.start();
  std::vector<double> columns(x.size());
  evaluator->add_all_column_squares(x, {}, columns);
  say(fmt::format("at the start: {}; {}", spread_of(evaluator->squared_norms(x), "row"),
                  spread_of(columns, "column")));
}

}  // namespace

void check_command(const JobArguments& arguments, std::optional<std::size_t> ranks) {
  const std::size_t workers = std::max<std::size_t>(2, ranks.value_or(2)) - 1;
  const Job job = arguments.read();
  const double program_bytes = peak_memory_bytes();
  Setup setup = set_up_alone(job);
  say_sizes(job, setup, program_bytes, workers);
  if (setup.problem.description().precision != Precision::f64) {
    // Finite differences need the digits.
    JobArguments precise = arguments;
    precise.assignments.emplace_back("method.precision=double");
    setup = {};
    setup = set_up_alone(precise.read());
  }
  DerivativeCheck check;
  naming_the_equation(*setup.problem.shard, [&] { check = check_derivatives(setup.problem); });
  if (check.equations == 0)
    throw solver_error("no equation can be evaluated near the start; choose another problem.start");
  const auto verdict = [](double error) {
    return error <= DerivativeCheck::tolerance ? "passed" : "FAILED";
  };
  say(fmt::format("adjoint test on {} equations: {}, relative error {:.1e}", check.equations,
                  verdict(check.adjoint_error), check.adjoint_error));
  say(fmt::format("finite-difference test of single entries: {}, relative error {:.1e}",
                  verdict(check.entry_error), check.entry_error));
  if (check.fault)
    throw input_error("{}: the adjoint is wrong: {}; correct the model's derivative",
                      arguments.file, *check.fault);
  if (check.unevaluable > 0)
    say(fmt::format("{} equations cannot be evaluated near the start", check.unevaluable));
  say(fmt::format("sampled near the start: C = {:.4g}, eta = {:.3f}{}", check.norm, check.eta,
                  check.eta < 1 ? "" : " (the proofs need eta < 1)"));
  if (setup.problem.defaults.is_fit())
    naming_the_equation(*setup.problem.shard, [&] { say_norms(setup.problem); });
  const bool has_doubt = std::exchange(setup, {}).problem.doubt.has_value();
  if (ranks) {
    const auto seconds = predict_seconds(job, workers);
    say(fmt::format(
        "time at {} ranks, with a core for each worker: {}", workers + 1,
        seconds ? "about " + format_duration(*seconds) : "a trial of a minute could not tell"));
  }
  say(has_doubt ? "The job can run, but will end doubtful: see the warning above."
                : "The job is valid.");
}

}  // namespace psgd
