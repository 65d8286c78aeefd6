#include "mpi/channel.hpp"

#include <algorithm>
#include <cstddef>

namespace psgd {
namespace {

constexpr int opening_tag = 1;
constexpr int rest_tag = 2;

/// Calls `post(bytes, count)` for what follows an opening. MPI counts in `int`, so in pieces.
template <class Transfer, class Post>
void for_each_piece(Transfer& transfer, Post&& post) {
  constexpr std::size_t piece = std::size_t{1} << 30U;
  const View values = transfer.payload.values;
  const std::size_t opened = std::min(transfer.header.size(), transfer.opening.header.size());
  // A receiver's payload is new, and nobody else's yet.
  for (const std::span bytes :
       {std::as_writable_bytes(std::span(transfer.header).subspan(opened)),
        std::span(const_cast<std::byte*>(values.bytes), values.byte_count())}) {
    for (std::size_t offset = 0; offset < bytes.size(); offset += piece)
      post(bytes.data() + offset, static_cast<int>(std::min(piece, bytes.size() - offset)));
  }
}

}  // namespace

Channel::Channel(MPI_Comm communicator, Watch& watch)
    : communicator_(communicator),
      watch_(watch),
      ranks_(watch.members()),
      openings_(ranks_.size()),
      listening_(ranks_.size(), MPI_REQUEST_NULL),
      arrived_(ranks_.size()),
      statuses_(ranks_.size()) {
  for (std::size_t slot = 0; slot < ranks_.size(); ++slot) listen(slot);
}

bool Channel::check(int status, std::size_t rank) {
  if (status == MPI_SUCCESS) return true;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  watch_.note_loss(rank, fmt::format("MPI cannot reach it ({})", text.data()));
  return false;
}

bool Channel::is_complete(Transfer& transfer) {
  for (int done = 0; !transfer.requests.empty(); transfer.requests.pop_back()) {
    const int status = MPI_Test(&transfer.requests.back(), &done, MPI_STATUS_IGNORE);
    if (check(status, transfer.rank) && done == 0) return false;
  }
  return true;
}

void Channel::listen(std::size_t slot) {
  if (!check(MPI_Irecv(&openings_[slot], sizeof(Opening), MPI_BYTE, static_cast<int>(ranks_[slot]),
                       opening_tag, communicator_, &listening_[slot]),
             ranks_[slot]))
    listening_[slot] = MPI_REQUEST_NULL;
}

void Channel::stop_listening() {
  for (MPI_Request& request : listening_) {
    if (request == MPI_REQUEST_NULL) continue;
    MPI_Cancel(&request);
    MPI_Request_free(&request);
  }
}

void Channel::post(Transfer& transfer) {
  const auto start = [&](const void* bytes, int count, int tag) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (check(MPI_Isend(bytes, count, MPI_BYTE, static_cast<int>(transfer.rank), tag, communicator_,
                        &request),
              transfer.rank))
      transfer.requests.push_back(request);
  };
  Opening& opening = transfer.opening;
  opening.header_bytes = transfer.header.size();
  opening.values = transfer.payload.values.size;
  opening.precision = transfer.payload.values.precision;
  const std::size_t opened = transfer.header.copy(opening.header.data(), opening.header.size());
  start(&opening, static_cast<int>(offsetof(Opening, header) + opened), opening_tag);
  for_each_piece(transfer, [&](std::byte* bytes, int count) { start(bytes, count, rest_tag); });
}

void Channel::send(std::size_t rank, Message message) {
  Transfer& transfer = outgoing_.emplace_back();
  transfer.rank = rank;
  transfer.header = encode_header(message.header);
  transfer.payload = std::move(message.payload);
  post(transfer);
}

void Channel::send_beat(std::size_t rank) {
  outgoing_.emplace_back().rank = rank;
  post(outgoing_.back());
}

bool Channel::is_sending() const {
  return std::ranges::any_of(
      outgoing_, [&](const Transfer& own) { return watch_.health(own.rank) != Health::lost; });
}

void Channel::accept(std::size_t rank, const Opening& opening) {
  watch_.hear(rank);
  if (opening.header_bytes == 0) return beats_.push_back(rank);
  Transfer& transfer = incoming_.emplace_back();
  transfer.rank = rank;
  transfer.header.assign(opening.header.data(),
                         std::min<std::size_t>(opening.header_bytes, opening.header.size()));
  transfer.header.resize(opening.header_bytes);
  transfer.payload = Payload(Vector::uninitialized(opening.precision, opening.values));
  for_each_piece(transfer, [&](std::byte* bytes, int count) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (check(MPI_Irecv(bytes, count, MPI_BYTE, static_cast<int>(rank), rest_tag, communicator_,
                        &request),
              rank))
      transfer.requests.push_back(request);
  });
}

void Channel::progress() {
  outgoing_.remove_if([&](Transfer& transfer) { return is_complete(transfer); });
  // A test that finds nothing lets the library fetch messages, which only a second one sees.
  for (int tests = 0; tests < 2; ++tests) {
    int count = 0;
    const int status = MPI_Testsome(static_cast<int>(listening_.size()), listening_.data(), &count,
                                    arrived_.data(), statuses_.data());

    for (int k = 0; k < count; ++k) {
      const auto slot = static_cast<std::size_t>(arrived_[k]);
      listening_[slot] = MPI_REQUEST_NULL;
      if (status != MPI_SUCCESS && !check(statuses_[k].MPI_ERROR, ranks_[slot])) continue;
      accept(ranks_[slot], openings_[slot]);
      listen(slot);
    }
    if (count > 0) return;
  }
}

std::optional<std::pair<std::size_t, Message>> Channel::take() {
  std::vector<std::size_t> blocked;
  for (auto next = incoming_.begin(); next != incoming_.end();) {
    const auto transfer = next++;
    const std::size_t rank = transfer->rank;
    if (std::ranges::count(blocked, rank) > 0 || !is_complete(*transfer)) {
      blocked.push_back(rank);
    } else if (watch_.health(rank) == Health::lost) {
      incoming_.erase(transfer);
    } else {
      std::pair taken(rank, Message{decode_header(transfer->header), std::move(transfer->payload)});
      incoming_.erase(transfer);
      return taken;
    }
  }
  return std::nullopt;
}

}  // namespace psgd
