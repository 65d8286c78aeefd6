#include "protocol/messages.hpp"

#include <boost/archive/binary_iarchive.hpp>
#include <boost/archive/binary_oarchive.hpp>
#include <boost/serialization/string.hpp>
#include <boost/serialization/vector.hpp>
#include <sstream>

// With no class information an archive has no state, so one can serve every message. Making one
// costs more than a small batch of steps.
BOOST_CLASS_IMPLEMENTATION(psgd::Range, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Region, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Begin, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Assign, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Evaluate, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Shutdown, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Ready, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Request, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Update, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Evaluation, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Failure, boost::serialization::object_serializable)
BOOST_CLASS_IMPLEMENTATION(psgd::Goodbye, boost::serialization::object_serializable)
BOOST_IS_BITWISE_SERIALIZABLE(psgd::Range)

namespace psgd {

// Found by Boost through argument-dependent lookup.
template <class Archive>
void serialize(Archive& a, Range& m, unsigned /*version*/) {
  a& m.begin& m.end;
}
template <class Archive>
void serialize(Archive& a, Begin& m, unsigned /*version*/) {
  a& m.first_draw& m.settling;
}
template <class Archive>
void serialize(Archive& a, Assign& m, unsigned /*version*/) {
  a& m.first_draw& m.count& m.version& m.pending_weight& m.cooling& m.typical_step;
}
template <class Archive>
void serialize(Archive& a, Evaluate& m, unsigned /*version*/) {
  a& m.thorough& m.with_gradient;
}
template <class Archive>
void serialize(Archive& /*a*/, Shutdown& /*m*/, unsigned /*version*/) {}
template <class Archive>
void serialize(Archive& a, Ready& m, unsigned /*version*/) {
  a& m.footprint;
}
template <class Archive>
void serialize(Archive& a, Request& m, unsigned /*version*/) {
  a& m.region& m.settling;
}
template <class Archive>
void serialize(Archive& a, Update& m, unsigned /*version*/) {
  a& m.region& m.scale& m.half_space.start_dot& m.half_space.offset;
  a& m.tally.gain& m.tally.residual_squares& m.tally.gradient_squares& m.tally.lengths;
  a& m.tally.skipped& m.tally.unevaluable& m.count& m.version& m.first_equation& m.busy_seconds;
}
template <class Archive>
void serialize(Archive& a, Evaluation& m, unsigned /*version*/) {
  Measurement& sums = m.measurement;
  a& sums.residual_square& sums.weighted_square& sums.unevaluable& sums.sums& sums.samples;
  a& m.busy_seconds& m.peak_memory;
}
template <class Archive>
void serialize(Archive& a, Failure& m, unsigned /*version*/) {
  a& m.code& m.message;
}
template <class Archive>
void serialize(Archive& /*a*/, Goodbye& /*m*/, unsigned /*version*/) {}

namespace {

constexpr unsigned archive_flags = boost::archive::no_header | boost::archive::no_codecvt;

template <class... Types>
void emplace_by_index(std::variant<Types...>& variant, std::size_t index) {
  std::size_t position = 0;
  ((position++ == index ? void(variant = Types{}) : void()), ...);
}

}  // namespace

std::string encode(const Message& message) {
  thread_local std::stringbuf buffer;
  thread_local boost::archive::binary_oarchive archive(buffer, archive_flags);
  buffer.str("");
  const std::size_t index = message.header.index();
  archive << index << message.payload.values.size << message.payload.values.precision;
  std::visit([&](const auto& header) { archive << header; }, message.header);
  return buffer.str();
}

Message decode(const std::string& bytes) {
  thread_local std::stringbuf buffer;
  thread_local boost::archive::binary_iarchive archive(buffer, archive_flags);
  buffer.str(bytes);
  Message message;
  std::size_t index = 0;
  archive >> index >> message.payload.values.size >> message.payload.values.precision;
  emplace_by_index(message.header, index);
  std::visit([&](auto& header) { archive >> header; }, message.header);
  return message;
}

}  // namespace psgd
