#pragma once

#include <mpi.h>

#include <array>

#include <list>

#include <optional>
#include <string>
#include <vector>

#include "protocol/transport.hpp"

namespace psgd {

/// Messages to and from some ranks, with no call that waits: a large payload moves only while both
/// ends are inside MPI, and its sender may be computing or dead. Each receive names its source,
/// since after a death MPI may refuse all that do not.
class Channel {
 public:
  /// Tells `watch` of each sign of life, and of each rank that MPI gives up.
  Channel(MPI_Comm communicator, Watch& watch);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  void send(std::size_t rank, Message message);
  /// Moves transfers on, and takes in what has arrived.
  void progress();
  /// The oldest complete message, and its sender's rank. A lost rank's are dropped.
  std::optional<std::pair<std::size_t, Message>> take();

  /// A sign of life that overtakes long messages, and that `take` never shows.
  void send_beat(std::size_t rank);
  /// The ranks whose beats have come since the last call.
  std::vector<std::size_t> take_beats() { return std::exchange(beats_, {}); }

  [[nodiscard]] bool is_receiving() const { return !incoming_.empty(); }
  /// Whether something is on its way to a rank that is not lost.
  [[nodiscard]] bool is_sending() const;
  /// Before MPI ends. The channel must outlive that, as it holds what lost ranks never took.
  void stop_listening();

 private:
  /// What a receiver learns first. The rest of a long header and the payload follow it.
  struct Opening {
    std::uint64_t header_bytes = 0;  ///< none in a beat
    std::uint64_t values = 0;
    Precision precision = Precision::f64;
    std::array<char, 1000> header;
  };

  struct Transfer {
    std::size_t rank = 0;
    Opening opening;
    std::string header;
    Payload payload;
    std::vector<MPI_Request> requests;
  };

  /// Returns false, and gives the rank up, unless `status` is a success.
  bool check(int status, std::size_t rank);
  bool is_complete(Transfer& transfer);
  void post(Transfer& transfer);
  void listen(std::size_t slot);
  void accept(std::size_t rank, const Opening& opening);

  MPI_Comm communicator_;
  Watch& watch_;
  // For each rank, the receive of its next opening.
  const std::vector<std::size_t> ranks_;
  std::vector<Opening> openings_;
  std::vector<MPI_Request> listening_;
  std::vector<int> arrived_;
  std::vector<MPI_Status> statuses_;

  std::list<Transfer> outgoing_;
  std::list<Transfer> incoming_;
  std::vector<std::size_t> beats_;
};

}  // namespace psgd
