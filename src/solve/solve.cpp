#include "solve/solve.hpp"

#include <deque>

#include "numerics/kernels.hpp"
#include "protocol/simulated_transport.hpp"
#include "protocol/thread_transport.hpp"
#include "solve/fingerprint.hpp"
#include "solve/resume.hpp"
#include "solve/server_run.hpp"
#include "solve/slab_result.hpp"
#include "solve/slab_run.hpp"
#include "solve/slab_worker.hpp"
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
  const Job own = job.with_defaults(parse_stored_job(collective.broadcast(kept)));
  const std::size_t index = collective.share.index;
  Setup setup = set_up(own, collective, *context.catalog);
  if (context.runtime->ranks() > 1 && job.given("parallel.threads"))
    setup.problem.notes.emplace_back("parallel.threads has no effect under mpirun");
  members.setups[index] = std::move(setup);
  if (collective.is_root) members.root = index;
}

std::vector<Handler> load(const Job& job, Context& context, Members& members) {
  Runtime& runtime = *context.runtime;
  runtime.together([&](Collective& collective) { load_member(job, context, collective, members); });
  std::vector<Handler> handlers(members.setups.size());
  runtime.together([&](Collective& collective) {
    if (collective.share.is_server()) return;
    const Setup& setup = members.setups.at(collective.share.index);
    Worker& worker = members.workers.emplace_back(setup.problem, *setup.plan,
                                                  collective.share.index, collective.rank);
    worker.take_slab = SlabWorker(job, setup, *context.catalog);
    handlers[collective.share.index - members.setups.begin()->first] =
        std::bind_front(&Worker::handle, &worker);
  });
  return handlers;
}

/// One call of `solve`. After a loss it resumes from the server's state on the workers that are
/// left, just as a new launch would from a checkpoint.
class Attempts {
 public:
  Attempts(const Job& job, Context& context)
      : job_(job),
        context_(context),
        runtime_(*context.runtime),
        observer_(*context.observer),
        earlier_seconds_(context.resume ? context.resume->state.seconds : 0) {
    runtime_.set_timeout(timeout_of(job));
    runtime_.must_stop = [this] { return observer_.interruption().has_value(); };
  }
  ~Attempts() { runtime_.must_stop = nullptr; }
  Attempts(const Attempts&) = delete;
  Attempts& operator=(const Attempts&) = delete;

  Result run() {
    name_losses();
    if (!runtime_.outlast([this] { attempt(); }, [this] { return goes_on(); }) && lost_ > 0)
      end_without_result("no worker is left");
    name_losses();
    if (result_.summary.is_null()) return {};
    result_.name = job_.file().string();
    result_.summary["lost_workers"] = lost_;
    // Earlier launches count with their solving time.
    result_.summary["seconds"]["total"] = context_.clock.seconds() + earlier_seconds_;
    return std::move(result_);
  }

 private:
  void attempt() {
    Members members;
    std::vector<Handler> handlers;
    try {
      handlers = load(job_, context_, members);
    } catch (const Error& error) {
      if (!progress_) throw;
      return end_without_result(
          fmt::format("the workers that are left cannot go on: {}", error.what()));
    }
    const auto transport = runtime_.connect(std::move(handlers));
    if (!transport) return;
    Setup& setup = members.setups.at(*members.root);
    WorkerPool pool(*transport, setup.settings.workers());  // from here on, an error ends them too
    introduce(setup);
    ServerRun run(job_, setup, context_, pool, facts_of(setup));
    Outcome outcome = surviving(run, [&] { return run.run(); });
    if (setup.problem.stack) return solve_slabs(setup, run, pool, std::move(outcome));
    result_ = dismiss(setup, *run.reason(), pool, outcome, run.progress());
  }

  /// Keeps what the next attempt needs, if `action` is cut short by a loss.
  template <class Action>
  std::invoke_result_t<Action> surviving(const Run& run, const Action& action) try {
    return action();
  } catch (const WorkersLost&) {
    progress_ = run.progress();
    context_.resume = run.checkpoint();
    interruption_ = run.interruption();
    has_new_state_ = true;
    throw;
  }

  Result dismiss(const Setup& setup, StopReason reason, WorkerPool& pool, Outcome& outcome,
                 const Summary& progress) const {
    for (std::size_t worker = 0; worker < outcome.workers.size(); ++worker)
      outcome.workers[worker].usage = pool.dismiss()[worker];
    return result_of(setup, reason, outcome, progress, context_.catalog->kind(job_.kind()).figures);
  }

  void solve_slabs(Setup& setup, const ServerRun& pilot, WorkerPool& pool, Outcome outcome) {
    const auto end_early = [&](StopReason reason, const std::string& why, const Summary& progress) {
      result_.reason = reason;
      result_.summary = summary_without_result(reason, why, progress);
    };
    if (const auto reason = pilot.interruption() ? pilot.interruption() : observer_.interruption())
      return end_early(*reason, "a stack has no result until all its slabs are done",
                       pilot.progress());
    SlabStore& store = observer_.slab_store() != nullptr ? *observer_.slab_store() : *slabs_;
    SlabRun slabs(job_, setup, pilot, observer_, pool, store);
    if (const auto reason = surviving(slabs, [&] { return slabs.run(outcome); })) {
      const Summary progress = slabs.progress();
      return end_early(*reason,
                       fmt::format("{} of {} slices are done", progress.value("slices_done", 0),
                                   setup.problem.stack->images),
                       progress);
    }
    const StopReason judged_as = widen_to_stack(setup, outcome, *pilot.reason(), slabs.records());
    Summary progress = slabs.progress();
    progress.update(run_facts(job_, setup, runtime_.ranks()), true);
    progress["pilot"]["stop_reason"] = name_of(*pilot.reason());
    result_ = dismiss(setup, judged_as, pool, outcome, progress);

    result_.shape.front() = setup.problem.stack->images;
    result_.stored_slice = reader_of(slabs.records(), store);
    const bool is_in_memory = &store == slabs_.get();
    result_.x = is_in_memory ? result_.whole_x() : Payload(Vector(result_.x.values.precision, 0));
    if (is_in_memory) result_.stored_slice = nullptr;
  }

  void introduce(const Setup& setup) {
    const Problem& problem = setup.problem;
    observer_.note(fmt::format("{}: {} equations, {} unknowns; {} on {}, {} kernels", job_.kind(),
                               problem.description().equations, problem.description().unknowns,
                               setup.method, runtime_.describe(), instruction_set_name()));
    if (progress_) return;
    if (problem.stack)
      observer_.note(
          fmt::format("these are a pilot of {} of the {} slices, which settles how all are solved",
                      problem.stack->pilot.size(), problem.stack->images));
    for (const std::string& line : problem.notes) observer_.note(line);
    for (const std::string& line : problem.warnings) observer_.note("warning: " + line);
    if (problem.doubt) observer_.note("warning: " + *problem.doubt);
  }

  [[nodiscard]] Summary facts_of(const Setup& setup) const {
    Summary facts = run_facts(job_, setup, runtime_.ranks());
    facts["lost_workers"] = lost_;
    const double solving = progress_ ? context_.resume->state.seconds - earlier_seconds_ : 0;
    set_number(facts, "seconds.load", context_.clock.seconds() - solving);
    return facts;
  }

  void name_losses() {
    for (const auto losses = runtime_.losses(); lost_ < losses.size(); ++lost_)
      observer_.lost(losses[lost_]);
  }

  bool goes_on() {
    name_losses();
    if (std::exchange(has_new_state_, false)) observer_.regrouping(*context_.resume);
    if (!interruption_) interruption_ = observer_.interruption();
    return !interruption_;
  }

  void end_without_result(const std::string& why) {
    result_.reason = interruption_.value_or(StopReason::workers_lost);
    result_.summary = summary_without_result(
        result_.reason, interruption_ ? "a worker was lost, so x could not be evaluated" : why,
        progress_.value_or(Summary::object()));
  }

  const Job& job_;
  Context& context_;
  Runtime& runtime_;
  Observer& observer_;
  const double earlier_seconds_;
  Result result_;
  std::unique_ptr<SlabStore> slabs_ = slabs_in_memory();

  // Only the server learns of these.
  std::size_t lost_ = 0;
  std::optional<Summary> progress_;  ///< at the last loss that ended a run under way
  bool has_new_state_ = false;
  std::optional<StopReason> interruption_;
};

}  // namespace

Timeout timeout_of(const Job& job) {
  return {job.seconds("parallel.timeout").value_or(Timeout::none)};
}

Result solve(const Job& job, Context context) try {
  Observer nobody;
  if (context.observer == nullptr) context.observer = &nobody;
  const auto own_runtime = context.runtime == nullptr ? local_runtime(job) : nullptr;
  if (own_runtime) context.runtime = own_runtime.get();
  return Attempts(job, context).run();
} catch (const std::exception&) {
  throw current_error();
}

}  // namespace psgd
