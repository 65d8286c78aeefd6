#include "mpi/ranks.hpp"

#include "base/text.hpp"

namespace psgd {
namespace {

class RankCollective final : public Collective {
 public:
  RankCollective(Ranks& ranks, Share own, std::size_t own_rank)
      : Collective(own, own_rank, own_rank == 0), ranks_(ranks) {}

 private:
  std::string exchange(const std::string& own, const Join& join) override {
    return ranks_.exchange(own, join);
  }

  Ranks& ranks_;
};

std::vector<Process> processes_of(const std::vector<Introduction>& all) {
  std::vector<Process> processes;
  for (const Introduction& own : all) processes.push_back(own.process);
  return processes;
}

}  // namespace

Ranks::Ranks(std::size_t rank, const Assembly& assembly)
    : rank_(rank),
      processes_(processes_of(assembly.all)),
      workers_(Watch(1, processes_.size()).members()),
      link_(assembly.communicator, rank, processes_, assembly.timeout) {
  for (const Introduction& own : assembly.all)
    shares_memory_.push_back(own.memory_pool == assembly.all[rank].memory_pool);
}

std::string Ranks::describe() const { return counted(workers_.size(), "worker"); }

std::size_t Ranks::index_of(std::size_t rank) const {
  const auto found = std::ranges::lower_bound(workers_, rank);
  return found != workers_.end() && *found == rank ? found - workers_.begin() : workers_.size();
}

std::vector<Process> Ranks::lost_processes() const {
  std::vector<Process> others;
  for (std::size_t rank = 1; rank < processes_.size(); ++rank) {
    if (!std::ranges::binary_search(workers_, rank)) others.push_back(processes_[rank]);
  }
  return others;
}

void Ranks::together(const std::function<void(Collective&)>& work) {
  const Share share{index_of(rank_), workers_.size()};
  if (share.count == 0 || (share.is_server() && rank_ != 0)) throw WorkersLost{};
  set_workers_in_memory({.on_node = static_cast<std::size_t>(std::ranges::count_if(
                             workers_, [&](std::size_t rank) { return shares_memory_[rank]; }))});
  RankCollective collective(*this, share, rank_);
  collective.together([&] { work(collective); });
}

}  // namespace psgd
