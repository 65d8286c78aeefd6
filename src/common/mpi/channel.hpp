#pragma once

#include <mpi.h>

#include <list>
#include <optional>
#include <string>
#include <vector>

#include "protocol/transport.hpp"

namespace psgd {

/// Messages to and from other ranks, with no call that waits: a large payload moves only while
/// both ends are inside MPI, and its sender may be computing.
class Channel {
 public:
  Channel() = default;
  /// Waits for what was sent.
  ~Channel();
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;

  void send(int rank, Message message);
  /// Moves transfers on, and takes in what has arrived.
  void progress();
  /// The oldest complete message, and its sender's rank.
  std::optional<std::pair<int, Message>> take();

 private:
  struct Transfer {
    int rank = 0;
    std::string header;
    Message message;
    std::vector<MPI_Request> requests;
    bool is_complete();
  };

  void accept(const MPI_Status& status);

  std::list<Transfer> outgoing_;
  std::list<Transfer> incoming_;
};

/// Like MPI_Wait, but asleep for most of the time.
void wait_for(MPI_Request& request);

}  // namespace psgd
