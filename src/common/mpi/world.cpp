#include "mpi/world.hpp"

#include <sys/prctl.h>

#include <csignal>
#include <cstdlib>
#include <numeric>

#include "mpi/backoff.hpp"
#include "mpi/launcher.hpp"
#include "mpi/ranks.hpp"
#include "protocol/encoding.hpp"

namespace psgd {
namespace {

/// Like MPI_Wait, but asleep for most of the time.
void wait_for(MPI_Request& request) {
  int done = 0;
  for (const Backoff backoff; done == 0; backoff.pause()) {
    // A collective advances by one stage a call.
    for (int call = 0; call < 8 && done == 0; ++call) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
}

/// Every release begins with this exchange, so that it can tell another.
std::vector<std::string> from_each_rank(const std::string& own, std::size_t ranks) {
  const int length = checked_cast<int>(own.size());
  std::vector<int> lengths(ranks);
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, MPI_COMM_WORLD, &request);
  wait_for(request);
  std::string all(std::reduce(lengths.begin(), lengths.end()), '\0');
  std::vector<int> offsets(ranks);
  std::exclusive_scan(lengths.begin(), lengths.end(), offsets.begin(), 0);
  MPI_Iallgatherv(own.data(), length, MPI_BYTE, all.data(), lengths.data(), offsets.data(),
                  MPI_BYTE, MPI_COMM_WORLD, &request);
  wait_for(request);
  std::vector<std::string> parts;
  for (std::size_t rank = 0; rank < ranks; ++rank)
    parts.push_back(all.substr(offsets[rank], lengths[rank]));
  return parts;
}

void require_one_release(const std::string& release, std::size_t ranks) {
  const std::vector<std::string> all =
      from_each_rank(fmt::format("{}{} (protocol {})", '\0', release, protocol_version), ranks);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    if (all[rank] != all[0])
      throw input_error(
          "rank {} runs psgd_mpi {}, but rank 0 runs {}; install one release on all nodes", rank,
          all[rank].substr(1), all[0].substr(1));
  }
}

/// Kills those on this machine, unless the launcher would take that for a failure. Returns whether
/// none is left.
bool end_processes(const std::vector<Process>& lost) {
  const bool may_kill = launcher_recovery() != Recovery::none;
  return std::ranges::count_if(lost, [&](const Process& process) {
           return !process.has_ended() && !(may_kill && process.kill());
         }) == 0;
}

}  // namespace

World::World(Timeout timeout, std::function<void()> before_others_end_mpi)
    : timeout_(timeout),
      before_others_end_mpi_(std::move(before_others_end_mpi)),
      started_(has_mpi_launcher()) {
  if (!started_) return;
  // A rank that outlived a killed launcher would keep the output folder locked.
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  prctl(PR_SET_TIMERSLACK, 5000);  // in nanoseconds; the default is longer than a short pause
  start_mpi();
  if (before_others_end_mpi_) watch_for_end_of_mpi();
  int value = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &value);
  rank_ = value;
  MPI_Comm_size(MPI_COMM_WORLD, &value);
  size_ = value;
}

World::~World() = default;

Ticker World::deadline_to_start() const {
  return deadline(timeout_, timeout_.last_resort(), ExitCode::solver_failed,
                  before_others_end_mpi_
                      ? "not all ranks have come to the first job; make the same calls on each, or "
                        "raise parallel.timeout"
                      : "not all ranks have started; check the nodes, or raise parallel.timeout");
}

void World::start_mpi() {
  // The heartbeat has a thread of its own, and other code does not take turns with it.
  const int needed = before_others_end_mpi_ ? MPI_THREAD_MULTIPLE : MPI_THREAD_SERIALIZED;
  int is_running = 0;
  int provided = 0;
  MPI_Initialized(&is_running);
  if (is_running != 0) {
    int is_over = 0;
    MPI_Finalized(&is_over);
    if (is_over == 0) MPI_Query_thread(&provided);
    if (provided >= needed) return;
    throw input_error(
        "MPI has been ended, or was started for one thread; keep it running, with "
        "MPI_THREAD_MULTIPLE");
  }
  // On a full machine the library would yield at each poll, and lose the core for a whole turn.
  setenv("OMPI_MCA_mpi_yield_when_idle", "0", 0);
  const Ticker limit = deadline_to_start();
  MPI_Init_thread(nullptr, nullptr, needed, &provided);
  ends_mpi_ = true;
}

// MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF.
void World::watch_for_end_of_mpi() {
  const auto on_delete = [](MPI_Comm /*self*/, int /*key*/, void* attribute, void* /*state*/) {
    World& world = *static_cast<World*>(attribute);
    world.ends_mpi_ = false;
    if (world.started_) world.before_others_end_mpi_();
    return MPI_SUCCESS;
  };
  int key = 0;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, nullptr);
  MPI_Comm_set_attr(MPI_COMM_SELF, key, this);
}

bool World::is_first() const { return size_ > 1 ? rank_ == 0 : is_first_process(); }

Runtime* World::runtime(const std::string& release) {
  if (const auto copy = size_ == 1 ? as_one_of_several() : std::nullopt) {
    throw input_error(
        "{} started {} copies that MPI does not join, and each would run the whole job; use the "
        "mpirun of the Open MPI that psgd_mpi was built with, or srun --mpi=pmix. For separate "
        "jobs, start each with mpirun -n 1",
        copy->launcher, copy->count);
  }
  if (size_ == 1) return nullptr;
  const Ticker limit = deadline_to_start();
  require_one_release(release, size_);
  Assembly assembly{MPI_COMM_WORLD, {}, timeout_};
  for (const std::string& bytes :
       from_each_rank(encode(Introduction{Process::self(), memory_pool()}), size_))
    assembly.all.push_back(decode<Introduction>(bytes));
  if (before_others_end_mpi_) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_idup(MPI_COMM_WORLD, &assembly.communicator, &request);
    wait_for(request);
  }
  MPI_Comm_set_errhandler(assembly.communicator, MPI_ERRORS_RETURN);
  if (ends_mpi_) MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  ranks_ = rank_ == 0 ? server_rank(assembly) : worker_rank(rank_, assembly);
  return ranks_.get();
}

void World::end(ExitCode code) {
  if (!std::exchange(started_, false)) return;
  if (ranks_) {
    timeout_ = ranks_->timeout();
    const bool are_all_gone = end_processes(ranks_->call_roll());
    if (rank_ == 0 && !are_all_gone && launcher_recovery() != Recovery::total) {
      // MPI_Finalize would wait for them. This has the launcher end all, and pass the code on. The
      // workers must not have begun to finalise, or mpirun may hang.
      const Ticker limit = deadline(timeout_, timeout_.seconds, code, "");
      MPI_Abort(MPI_COMM_WORLD, static_cast<int>(code));
    }
    ranks_->disband();
  }
  if (!ends_mpi_) return;
  const Ticker limit = deadline(timeout_, timeout_.last_resort(), code, "");
  MPI_Finalize();
}

}  // namespace psgd
