#include "numerics/statistics.hpp"
#include "sinograms/center.hpp"

namespace psgd {
namespace {

/// Theil and Sen's, which a few wrong slices do not move.
AxisLine robust_line(const std::vector<SliceCenter>& found, std::optional<double> given_tilt) {
  std::vector<double> slopes;
  for (const SliceCenter& a : found) {
    for (const SliceCenter& b : found) {
      if (a.slice < b.slice)
        slopes.push_back((b.center.place - a.center.place) / (b.slice - a.slice));
    }
  }
  const double tilt = given_tilt.value_or(found.size() >= 3 ? median_of(slopes) : 0);
  std::vector<double> starts;
  for (const SliceCenter& own : found) starts.push_back(own.center.place - tilt * own.slice);
  return {median_of(starts), tilt};
}

}  // namespace

std::optional<AxisLine> fit_axis(std::vector<SliceCenter> found, double middle,
                                 std::optional<double> given_tilt) {
  if (found.empty()) return std::nullopt;
  const auto doubt_of = [](const SliceCenter& own) {
    return std::max(own.center.uncertainty, 1e-3);
  };
  // Slices that are nearly empty have no say.
  const double surest = doubt_of(std::ranges::min(found, {}, doubt_of));
  std::erase_if(found,
                [&](const SliceCenter& own) { return doubt_of(own) > std::max(0.5, 5 * surest); });
  const AxisLine rough = robust_line(found, given_tilt);
  const std::size_t astray = std::erase_if(found, [&](const SliceCenter& own) {
    return std::abs(own.center.place - rough.at(own.slice)) >
           1 + 0.005 * middle + 4 * doubt_of(own);
  });
  if (astray > found.size()) return std::nullopt;

  const auto sum = [&](auto&& term) {
    double total = 0;
    for (const SliceCenter& own : found)
      total += term(own.slice, own.center.place) / std::pow(doubt_of(own), 2);
    return total;
  };
  const double weight = sum([](double, double) { return 1; });
  const double at = sum([](double slice, double) { return slice; }) / weight;
  const double center = sum([](double, double place) { return place; }) / weight;
  const double lever = sum([&](double slice, double) { return std::pow(slice - at, 2); });
  double tilt = given_tilt.value_or(0);
  double scatter = 1;
  if (found.size() >= 3 && !given_tilt) {
    tilt = sum([&](double slice, double place) { return (slice - at) * (place - center); }) / lever;
    const double misfit = sum([&](double slice, double place) {
      return std::pow(place - center - tilt * (slice - at), 2);
    });
    scatter = std::max(1.0, std::sqrt(misfit / static_cast<double>(found.size() - 2)));
    // A tenth of a pixel over the stack does not show.
    if (std::abs(tilt) < 4 * scatter / std::sqrt(lever) ||
        std::abs(tilt) * (found.back().slice - found.front().slice) < 0.1)
      tilt = 0;
  }
  const double uncertainty = scatter / std::sqrt(weight);
  const bool is_middle = tilt == 0 && std::abs(center - middle) < 2.5 * uncertainty;
  return AxisLine{is_middle ? middle : center - tilt * at, tilt, uncertainty};
}

}  // namespace psgd
