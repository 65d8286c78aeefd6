#include "base/collective.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

namespace psgd {
namespace {

// A frame is an exit code in one byte, then the data or, after a failure, position and message.
std::string frame(const Error& error) {
  return fmt::format("{}{:020}{}", static_cast<char>(error.code), error.position, error.what());
}

Error unframe(const std::string& framed) {
  Error error(static_cast<ExitCode>(framed[0]), framed.substr(21));
  error.position = std::stoull(framed.substr(1, 20));
  return error;
}

struct Meeting {
  std::mutex baton;  // held by the member that runs: HDF5 and plugins are not thread-safe
  std::condition_variable all_arrived;
  std::vector<std::string> collecting;
  std::vector<std::string> complete;
  std::size_t arrived = 0;
  std::size_t round = 0;
};

class LocalCollective final : public Collective {
 public:
  LocalCollective(Share own, Meeting& meeting)
      : Collective(own, own.index == 0), meeting_(meeting), lock_(meeting.baton) {}

 private:
  std::vector<std::string> exchange(const std::string& own) override {
    meeting_.collecting[share.index] = own;
    if (++meeting_.arrived == share.count) {
      meeting_.complete = meeting_.collecting;
      meeting_.arrived = 0;
      ++meeting_.round;
      meeting_.all_arrived.notify_all();
    } else {
      meeting_.all_arrived.wait(lock_,
                                [&, round = meeting_.round] { return meeting_.round != round; });
    }
    return meeting_.complete;
  }

  Meeting& meeting_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace

std::vector<std::string> Collective::exchange_or_throw(const std::string& framed) {
  std::vector<std::string> frames = exchange(framed);
  std::optional<Error> first;
  for (std::string& received : frames) {
    if (received[0] == 0) {
      received.erase(0, 1);
    } else if (Error error = unframe(received); !first || error.position < first->position) {
      first = error;
    }
  }
  failed_ = first.has_value();
  if (first) throw Error(*first);
  return frames;
}

std::vector<std::string> Collective::gather_bytes(const std::string& own) {
  return exchange_or_throw('\0' + own);
}

std::string Collective::broadcast(const std::string& own) {
  return gather_bytes(is_root ? own : "").front();
}

void Collective::together(const std::function<void()>& work) {
  std::string outcome(1, '\0');
  try {
    work();
  } catch (const std::exception&) {
    if (failed_) throw;  // the others know already
    outcome = frame(current_error());
  }
  exchange_or_throw(outcome);
}

void Collective::reduce(std::span<double> values, Reduction how) {
  // In pieces, so that memory does not grow with the rank count times the length.
  const std::size_t piece = std::max<std::size_t>(1024, (std::size_t{1} << 18U) / share.count);
  for (std::size_t first = 0; first < values.size(); first += piece) {
    const auto own = values.subspan(first, std::min(piece, values.size() - first));
    const std::vector<double> all = gather(std::vector<double>(own.begin(), own.end()));
    std::copy_n(all.begin(), own.size(), own.begin());
    for (std::size_t k = own.size(); k < all.size(); ++k) {
      double& value = own[k % own.size()];
      if (how == Reduction::sum) value += all[k];
      if (how == Reduction::max) value = std::max(value, all[k]);
    }
  }
}

double Collective::sum(double value) {
  reduce({&value, 1});
  return value;
}

double Collective::max(double value) {
  reduce({&value, 1}, Reduction::max);
  return value;
}

void run_local_collective(std::size_t workers, const std::function<void(Collective&)>& work) {
  Meeting meeting;
  meeting.collecting.resize(workers);
  std::exception_ptr failure;
  const auto member = [&](std::size_t index) {
    LocalCollective collective({index, workers}, meeting);
    try {
      collective.together([&] { work(collective); });
    } catch (const Error&) {
      failure = std::current_exception();
    }
  };
  {
    std::vector<std::jthread> others;
    for (std::size_t index = 1; index < workers; ++index) others.emplace_back(member, index);
    member(0);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace psgd
