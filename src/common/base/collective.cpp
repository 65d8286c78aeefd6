#include "base/collective.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "base/memory_limit.hpp"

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
  std::string joined;
  std::size_t arrived = 0;
  std::size_t round = 0;
};

class LocalCollective final : public Collective {
 public:
  LocalCollective(Share own, Meeting& meeting)
      : Collective(own, own.index + 1, own.index == 0), meeting_(meeting), lock_(meeting.baton) {}

 private:
  std::string exchange(const std::string& own, const Join& join) override {
    meeting_.collecting[share.index] = own;
    if (++meeting_.arrived == share.count) {
      meeting_.joined = join(meeting_.collecting);
      meeting_.arrived = 0;
      ++meeting_.round;
      meeting_.all_arrived.notify_all();
    } else {
      meeting_.all_arrived.wait(lock_,
                                [&, round = meeting_.round] { return meeting_.round != round; });
    }
    return meeting_.joined;
  }

  Meeting& meeting_;
  std::unique_lock<std::mutex> lock_;
};

}  // namespace

std::string Collective::exchange_or_throw(const std::string& framed, const JoinBodies& join) {
  std::string joined = exchange(framed, [&](std::span<const std::string> frames) {
    std::optional<Error> first;
    std::vector<std::string_view> bodies;
    for (const std::string& received : frames) {
      if (received[0] == 0) {
        bodies.push_back(std::string_view(received).substr(1));
      } else if (Error error = unframe(received); !first || error.position < first->position) {
        first = error;
      }
    }
    return first ? frame(*first) : '\0' + join(bodies);
  });
  failed_ = joined[0] != 0;
  if (failed_) throw unframe(joined);
  joined.erase(0, 1);
  return joined;
}

std::vector<std::string> Collective::gather_bytes(const std::string& own) {
  const std::size_t length = own.size();
  const std::string joined = exchange_or_throw('\0' + bytes_of_numbers(std::span(&length, 1)) + own,
                                               [](const auto& bodies) {
                                                 std::string all;
                                                 for (const std::string_view body : bodies)
                                                   all += body;
                                                 return all;
                                               });
  std::vector<std::string> parts;
  for (std::size_t offset = 0; offset < joined.size(); offset += parts.back().size()) {
    std::size_t size = 0;
    offset += joined.copy(reinterpret_cast<char*>(&size), sizeof(size), offset);
    parts.push_back(joined.substr(offset, size));
  }
  return parts;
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
  exchange_or_throw(outcome, [](const auto& /*bodies*/) { return std::string(); });
}

void Collective::reduce(std::span<double> values, Reduction how) {
  // In pieces, so that memory does not grow with the rank count times the length.
  const std::size_t piece = std::max<std::size_t>(1024, (std::size_t{1} << 18U) / share.count);
  for (std::size_t first = 0; first < values.size(); first += piece) {
    const auto own = values.subspan(first, std::min(piece, values.size() - first));
    const std::string joined =
        exchange_or_throw('\0' + bytes_of_numbers(own), [&](const auto& bodies) {
          std::vector<double> total = numbers_in<double>(bodies.front());
          for (const std::string_view body : std::span(bodies).subspan(1)) {
            const std::vector<double> part = numbers_in<double>(body);
            for (std::size_t k = 0; k < total.size(); ++k)
              total[k] = how == Reduction::sum ? total[k] + part[k] : std::max(total[k], part[k]);
          }
          return bytes_of_numbers(std::span(total));
        });
    std::ranges::copy(numbers_in<double>(joined), own.begin());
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

void run_alone(const std::function<void(Collective&)>& work) {
  Meeting meeting;
  meeting.collecting.resize(1);
  LocalCollective alone({0, 1}, meeting);
  work(alone);
}

void run_local_collective(std::size_t workers, const std::function<void(Collective&)>& work) {
  Meeting meeting;
  meeting.collecting.resize(workers);
  std::exception_ptr failure;
  const auto member = [&](std::size_t index) {
    LocalCollective collective({index, workers}, meeting);
    set_workers_in_memory({workers, workers});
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
