#include "solve/solve.hpp"

#include <deque>

#include "master/server.hpp"
#include "numerics/kernels.hpp"
#include "protocol/simulated_transport.hpp"
#include "protocol/thread_transport.hpp"
#include "solve/fingerprint.hpp"
#include "solve/resume.hpp"
#include "solve/summarise.hpp"
#include "worker/worker.hpp"

namespace psgd {
namespace {

std::unique_ptr<Runtime> local_runtime(const Job& job) {
  if (!job.given("parallel.threads")) {
    return std::make_unique<SimulatedRuntime>(job.count("parallel.workers").value_or(1),
                                              *job.count("method.seed"));
  }
  if (job.given("parallel.workers")) {
    throw job.error_at("parallel.threads",
                       "threads are real workers, and parallel.workers simulates them; keep one");
  }
  const std::size_t threads = job.count("parallel.threads").value_or(available_cores());
  if (threads == 1) return std::make_unique<SimulatedRuntime>();
  return std::make_unique<ThreadRuntime>(threads);
}

/// The server's side of one call of `solve`.
class ServerRun final : public Run {
 public:
  ServerRun(const Job& job, const Setup& setup, Context& context, WorkerPool& pool)
      : job_(job),
        setup_(setup),
        context_(context),
        observer_(*context.observer),
        identity_(std::move(context.identity)) {
    const Description& description = setup.problem.description();
    observer_.note(fmt::format("{}: {} equations, {} unknowns; {} on {}, {} kernels", job.kind(),
                               description.equations, description.unknowns, setup.method,
                               context.runtime->describe(), instruction_set_name()));
    for (const std::string& line : setup.problem.notes) observer_.note(line);
    for (const std::string& line : setup.problem.warnings) observer_.note("warning: " + line);
    if (setup.problem.doubt) observer_.note("warning: " + *setup.problem.doubt);
    StateGroup saved;
    if (context.resume) {
      for (const std::string& line : take_over(*context.resume, setup, context.resume_place))
        observer_.note(line);
      state_ = std::move(context.resume->state);
      saved = std::move(context.resume->algorithm_state);
    } else {
      state_.x = setup.problem.start();
    }
    facts_ = run_facts(job, setup, context.runtime->ranks());
    set_number(facts_, "seconds.load", context.clock.seconds());
    server_.emplace(
        setup.problem, setup.settings, *setup.plan, state_, std::move(saved), pool,
        Server::Hooks{[this] { return observer_.tick(*this); },
                      [this](const MergedUpdate& update) { observer_.merged(update, *this); },
                      [this](const std::string& line) { observer_.note(line); }});
  }

  Result run() {
    observer_.started(*this);
    try {
      const auto ended_by = reason_named(state_.stop_reason);
      const StopReason reason = ended_by ? *ended_by : server_->run();
      if (!is_interruption(reason)) state_.stop_reason = name_of(reason);
      observer_.stopped(*this);
      const Outcome outcome = server_->conclude();
      Result result = result_of(setup_, reason, outcome, progress(),
                                context_.catalog->kind(job_.kind()).figures);
      result.name = job_.file().string();
      // Earlier launches count with their solving time.
      result.summary["seconds"]["total"] =
          context_.clock.seconds() + state_.seconds - outcome.seconds;
      return result;
    } catch (const std::exception&) {
      observer_.failed(*this, current_error());
      throw;
    }
  }

  [[nodiscard]] const RunState& state() const override { return state_; }
  [[nodiscard]] const Settings& settings() const override { return setup_.settings; }

  [[nodiscard]] std::optional<double> forecast() const override { return server_->forecast(); }

  [[nodiscard]] Summary progress() const override {
    Summary summary = facts_;
    add_progress(summary, state_, setup_.settings);
    Facts own;
    server_->describe(own);
    add_facts(summary, own);
    return summary;
  }

  [[nodiscard]] Checkpoint checkpoint() const override {
    if (!identity_) identity_ = identify(job_, *context_.catalog);
    return {.state = state_,
            .algorithm = setup_.method,
            .algorithm_state = server_->algorithm_state(),
            .workers = setup_.settings.workers(),
            .job = to_toml(setup_.resolved),
            .identity = *identity_};
  }

 private:
  const Job& job_;
  const Setup& setup_;
  const Context& context_;
  Observer& observer_;
  mutable std::optional<Identity> identity_;
  RunState state_;
  Summary facts_;
  std::optional<Server> server_;
};

/// The parts of a run that live in this process.
struct Members {
  std::map<std::size_t, Setup> setups;  ///< by the index of the share
  std::optional<std::size_t> root;
  std::deque<Worker> workers;
};

void load_member(const Job& job, Context& context, Collective& collective, Members& members) {
  std::string kept;
  if (collective.is_root && context.resume) {
    if (!context.identity) context.identity = identify(job, *context.catalog);
    require_same_job(*context.resume, job, *context.identity, *context.catalog,
                     context.resume_place);
    kept = kept_defaults(*context.resume, collective.share.count, *context.catalog);
  }
  const Job own = job.with_defaults(parse_toml(collective.broadcast(kept), "the stored job", {}));
  const std::size_t index = collective.share.index;
  Setup setup = set_up(own, collective, *context.catalog);
  if (context.runtime->ranks() > 1 && job.given("parallel.threads"))
    setup.problem.notes.emplace_back("parallel.threads has no effect under mpirun");
  members.setups[index] = std::move(setup);
  if (collective.is_root) members.root = index;
}

Result solve_with(const Job& job, Context& context) {
  Members members;
  Runtime& runtime = *context.runtime;
  runtime.together([&](Collective& collective) { load_member(job, context, collective, members); });
  std::vector<Handler> handlers(members.setups.size());
  runtime.together([&](Collective& collective) {
    if (collective.share.is_server()) return;
    const Setup& setup = members.setups.at(collective.share.index);
    Worker& worker =
        members.workers.emplace_back(setup.problem, *setup.plan, collective.share.index);
    handlers[collective.share.index - members.setups.begin()->first] =
        std::bind_front(&Worker::handle, &worker);
  });
  const auto transport = runtime.connect(std::move(handlers));
  if (!transport) return {};
  const Setup& setup = members.setups.at(*members.root);
  WorkerPool pool(*transport, setup.settings.workers());  // from here on, an error ends them too
  return ServerRun(job, setup, context, pool).run();
}

}  // namespace

Result solve(const Job& job, Context context) try {
  Observer nobody;
  if (context.observer == nullptr) context.observer = &nobody;
  const auto own_runtime = context.runtime == nullptr ? local_runtime(job) : nullptr;
  if (own_runtime) context.runtime = own_runtime.get();
  return solve_with(job, context);
} catch (const std::exception&) {
  throw current_error();
}

}  // namespace psgd
