#include "protocol/messages.hpp"

#include "protocol/encoding.hpp"

namespace psgd {

std::string encode_header(const MessageHeader& header) { return encode(header); }

MessageHeader decode_header(const std::string& bytes) { return decode<MessageHeader>(bytes); }

Message contribution_of(const std::string& bytes) {
  Vector room(Precision::f32, ceil_div(bytes.size(), bytes_of(Precision::f32)));
  bytes.copy(reinterpret_cast<char*>(room.view().bytes), bytes.size());
  return {Contribution{bytes.size()}, Payload(std::move(room))};
}

std::string bytes_contributed(const Message& message) {
  return {reinterpret_cast<const char*>(message.payload.values.bytes),
          std::get<Contribution>(message.header).bytes};
}

}  // namespace psgd
