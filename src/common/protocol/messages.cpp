#include "protocol/messages.hpp"

#include "protocol/encoding.hpp"

namespace psgd {

std::string encode_header(const Message& message) { return encode(message); }

Message decode_header(const std::string& bytes) { return decode<Message>(bytes); }

}  // namespace psgd
