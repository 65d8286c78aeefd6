#include "mpi/channel.hpp"

#include <algorithm>

#include "mpi/backoff.hpp"

namespace psgd {
namespace {

constexpr int header_tag = 1;
constexpr int payload_tag = 2;

/// MPI counts in `int`, so a payload goes in pieces.
template <class Post>
void for_each_piece(std::size_t bytes, Post&& post) {
  constexpr std::size_t piece = std::size_t{1} << 30U;
  for (std::size_t offset = 0; offset < bytes; offset += piece) {
    post(offset, checked_cast<int>(std::min(piece, bytes - offset)));
  }
}

}  // namespace

bool Channel::Transfer::is_complete() {
  if (requests.empty()) return true;
  int done = 0;
  MPI_Testall(checked_cast<int>(requests.size()), requests.data(), &done, MPI_STATUSES_IGNORE);
  return done != 0;
}

Channel::~Channel() {
  for (const Backoff backoff; !outgoing_.empty(); backoff.pause()) {
    outgoing_.remove_if([](Transfer& transfer) { return transfer.is_complete(); });
  }
}

void Channel::send(int rank, Message message) {
  Transfer& transfer = outgoing_.emplace_back();
  transfer.header = encode_header(message);
  transfer.message = std::move(message);
  MPI_Isend(transfer.header.data(), checked_cast<int>(transfer.header.size()), MPI_BYTE, rank,
            header_tag, MPI_COMM_WORLD, &transfer.requests.emplace_back());
  const View values = transfer.message.payload.values;
  for_each_piece(values.byte_count(), [&](std::size_t offset, int count) {
    MPI_Isend(values.bytes + offset, count, MPI_BYTE, rank, payload_tag, MPI_COMM_WORLD,
              &transfer.requests.emplace_back());
  });
}

void Channel::accept(const MPI_Status& status) {
  int length = 0;
  MPI_Get_count(&status, MPI_BYTE, &length);
  std::string header(length, '\0');
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Irecv(header.data(), length, MPI_BYTE, status.MPI_SOURCE, header_tag, MPI_COMM_WORLD,
            &request);
  wait_for(request);

  Transfer& transfer = incoming_.emplace_back();
  transfer.rank = status.MPI_SOURCE;
  transfer.message = decode_header(header);
  const View announced = transfer.message.payload.values;
  Vector values = Vector::uninitialized(announced.precision, announced.size);
  for_each_piece(announced.byte_count(), [&](std::size_t offset, int count) {
    MPI_Irecv(values.view().bytes + offset, count, MPI_BYTE, transfer.rank, payload_tag,
              MPI_COMM_WORLD, &transfer.requests.emplace_back());
  });
  transfer.message.payload = Payload(std::move(values));
}

void Channel::progress() {
  outgoing_.remove_if([](Transfer& transfer) { return transfer.is_complete(); });
  // A probe that finds nothing lets the library fetch messages, which only a second one sees.
  for (int misses = 0; misses < 2;) {
    int found = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, header_tag, MPI_COMM_WORLD, &found, &status);
    if (found != 0) return accept(status);
    ++misses;
  }
}

std::optional<std::pair<int, Message>> Channel::take() {
  std::vector<int> blocked;
  for (auto transfer = incoming_.begin(); transfer != incoming_.end(); ++transfer) {
    if (std::ranges::count(blocked, transfer->rank) == 0 && transfer->is_complete()) {
      std::pair taken(transfer->rank, std::move(transfer->message));
      incoming_.erase(transfer);
      return taken;
    }
    blocked.push_back(transfer->rank);
  }
  return std::nullopt;
}

void wait_for(MPI_Request& request) {
  int done = 0;
  for (const Backoff backoff;; backoff.pause()) {
    // A collective advances by one stage a call.
    for (int call = 0; call < 8 && done == 0; ++call) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    if (done != 0) return;
  }
}

}  // namespace psgd
