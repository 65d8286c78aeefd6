#include <gtest/gtest.h>

#include "protocol/messages.hpp"

namespace psgd {
namespace {

template <class Kind>
Kind received(const Kind& header) {
  return std::get<Kind>(decode_header(encode_header(header)));
}

TEST(Messages, ArriveAsTheyWereSent) {
  const std::string bytes("a\0\xff z", 5);
  EXPECT_EQ(received(Task{bytes}).body, bytes);
  EXPECT_EQ(received(Reply{bytes}).body, bytes);
  EXPECT_TRUE(received(Evaluate{true}).thorough);
  EXPECT_EQ(received(Ready{{{3, 5}, {8, 13}}}).footprint, (Region{{3, 5}, {8, 13}}));
  EXPECT_EQ(received(Failure{ExitCode::bad_input, "why"}).code, ExitCode::bad_input);
  EXPECT_EQ(received(Failure{ExitCode::bad_input, "why"}).message, "why");
  EXPECT_EQ(received(Goodbye{1.5, 7}).peak_memory, 7);
  EXPECT_NO_THROW(received(Shutdown{}));

  const Measurement sums = received(Evaluation{{1, 2, 3, {4, 5}, {6}, true}}).measurement;
  EXPECT_EQ(std::tie(sums.residual_square, sums.weighted_square, sums.unevaluable, sums.is_partial),
            std::tuple(1.0, 2.0, std::uint64_t{3}, true));
  EXPECT_EQ(sums.sums, (std::vector{4.0, 5.0}));
  EXPECT_EQ(sums.samples, std::vector{6.0});
}

TEST(Messages, CarryBytesOfAnyLength) {
  for (std::string bytes; bytes.size() < 10; bytes += static_cast<char>(255 - bytes.size()))
    EXPECT_EQ(bytes_contributed(contribution_of(bytes)), bytes);
}

}  // namespace
}  // namespace psgd
