#pragma once

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>
#include <string>
#include <variant>

#include "numerics/region.hpp"

// With no class information an archive has no state, so one can serve every message. Making one
// costs more than a small batch of steps.
BOOST_CLASS_IMPLEMENTATION(psgd::Range, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Region, boost::serialization::object_serializable)
BOOST_IS_BITWISE_SERIALIZABLE(psgd::Range)

// A struct can be encoded if it is empty, or has a member `fields(auto&& each)` that calls
// `each(first, second, ...)`. A field is a number, a string, a vector of numbers, a Region, such a
// struct, or a variant of those.
namespace psgd {

/// Found by Boost through argument-dependent lookup.
template <class Archive>
void serialize(Archive& archive, Range& range, unsigned /*version*/) {
  archive& range.begin& range.end;
}

namespace encoding {

template <class Stream>
struct Reused {
  std::stringbuf buffer;
  Stream archive{buffer, boost::archive::no_header | boost::archive::no_codecvt};
};

template <class Archive, class... Types>
void transfer(Archive& archive, std::variant<Types...>& variant);

template <class Archive, class Value>
void transfer(Archive& archive, Value& value) {
  if constexpr (requires { value.fields([](auto&... /*fields*/) {}); }) {
    value.fields([&](auto&... fields) { (transfer(archive, fields), ...); });
  } else if constexpr (!std::is_empty_v<Value>) {
    archive& value;
  }
}

template <class Archive, class... Types>
void transfer(Archive& archive, std::variant<Types...>& variant) {
  std::size_t index = variant.index();
  archive& index;
  if (std::size_t position = 0; index != variant.index())
    ((position++ == index ? void(variant = Types{}) : void()), ...);
  std::visit([&](auto& value) { transfer(archive, value); }, variant);
}

inline auto& writer() {
  thread_local Reused<boost::archive::binary_oarchive> reused;
  return reused;
}

inline auto& reader() {
  thread_local Reused<boost::archive::binary_iarchive> reused;
  return reused;
}

}  // namespace encoding

template <class Value>
std::string encode(const Value& value) {
  auto& [buffer, archive] = encoding::writer();
  buffer.str("");
  encoding::transfer(archive, const_cast<Value&>(value));  // saving only reads
  return buffer.str();
}

template <class Value>
Value decode(const std::string& bytes) {
  auto& [buffer, archive] = encoding::reader();
  buffer.str(bytes);
  Value value{};
  encoding::transfer(archive, value);
  return value;
}

}  // namespace psgd
