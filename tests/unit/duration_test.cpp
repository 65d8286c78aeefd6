#include <gtest/gtest.h>

#include "options/value.hpp"

namespace psgd {
namespace {

TEST(Duration, TakesUnitsClocksAndSlurmsDays) {
  constexpr double day = 86400;
  const std::map<std::string, double> known{{"90s", 90},
                                            {"23h50m", day - 600},
                                            {"23:50:00", day - 600},
                                            {"1-00:00:00", day},
                                            {"2-03:04:05", 2 * day + 11045},
                                            {"1-12", 1.5 * day},
                                            {" 0-01:30 ", 5400},
                                            {"1e-3", 0.001}};
  for (const auto& [text, seconds] : known) EXPECT_EQ(seconds_in(text), seconds) << text;
  for (const std::string text : {"10:30", "1-", "-1", "1-2-3", "1-2:3:4:5", "1-2h"})
    EXPECT_FALSE(seconds_in(text)) << text;
}

}  // namespace
}  // namespace psgd
