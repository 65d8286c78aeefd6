#include "report/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/markup.hpp"

namespace psgd {
namespace {

constexpr double width = 480;
constexpr double height = 290;
constexpr double left = 62;
constexpr double right = 464;
constexpr double top = 10;
constexpr double bottom = 246;

/// Okabe and Ito's colours, which differ for the colour-blind too.
const char* colour_of(const Series& series) {
  constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                               "#e69f00", "#56b4e9", "#777777"};
  return colours.at(series.colour % colours.size());
}

class Axis {
 public:
  Axis(const std::vector<Series>& all, std::vector<double> Series::*values, bool prefers_log,
       double from, double to)
      : from_(from), to_(to) {
    double least_positive = HUGE_VAL;
    for (const Series& series : all) {
      const double margin = series.style == Series::Style::bars && values == &Series::x ? 0.6 : 0;
      if (series.style == Series::Style::bars && values == &Series::y) low_ = std::min(low_, 0.0);
      for (const double value : series.*values) {
        if (!std::isfinite(value)) continue;
        low_ = std::min(low_, value - margin);
        high_ = std::max(high_, value + margin);
        if (value > 0) least_positive = std::min(least_positive, value);
      }
    }
    if (low_ > high_) low_ = high_ = 0;
    is_log_ = prefers_log && high_ > 5 * least_positive;
    if (is_log_) {
      low_ = std::log10(least_positive);
      high_ = std::log10(high_);
    }
    const bool is_flat = high_ - low_ <= 1e-9 * std::abs(high_);
    const double pad = is_flat ? (high_ == 0 ? 1 : 0.05 * std::abs(high_)) : 0.03 * (high_ - low_);
    low_ -= low_ == 0 && !is_flat && !is_log_ ? 0 : pad;
    high_ += pad;
  }

  [[nodiscard]] double place(double value) const {
    const double at = is_log_ ? (value > 0 ? std::log10(value) : low_) : value;
    return from_ + (to_ - from_) * (at - low_) / (high_ - low_);
  }

  [[nodiscard]] std::vector<double> ticks(double least_step) const {
    const double span = high_ - low_;
    const double unit = std::pow(10, std::floor(std::log10(span / 5)));
    double step = std::max(least_step, unit * (span / unit > 32   ? 10
                                               : span / unit > 14 ? 5
                                               : span / unit > 7  ? 2
                                                                  : 1));
    if (is_log_) step = std::max(1.0, std::ceil(span / 7));
    std::vector<double> found;
    for (int k = -1; k < 12; ++k) {
      const double at = (std::ceil(low_ / step) + k) * step;
      for (const double factor : {1, 2, 5}) {
        const double exact = is_log_ ? at + std::log10(factor) : at;
        if (exact >= low_ && exact <= high_ && (factor == 1 || (is_log_ && span < 2.5)))
          found.push_back(is_log_ ? std::pow(10, exact) : exact + 0.0);
      }
    }
    return found;
  }

 private:
  double from_;
  double to_;
  double low_ = HUGE_VAL;
  double high_ = -HUGE_VAL;
  bool is_log_ = false;
};

/// Of each run of neighbours, the lowest and the highest point: thinning must hide no spike.
std::vector<std::size_t> thinned(const Series& series) {
  const std::size_t count = series.y.size();
  const std::size_t run = 1 + count / (series.style == Series::Style::line ? 400 : 4200);
  std::vector<std::size_t> kept{0, count - 1};
  for (std::size_t first = 0; first < count; first += run) {
    const auto [low, high] =
        std::minmax_element(&series.y[first], series.y.data() + std::min(count, first + run));
    kept.insert(kept.end(), {static_cast<std::size_t>(low - series.y.data()),
                             static_cast<std::size_t>(high - series.y.data())});
  }
  std::ranges::sort(kept);
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
  std::erase_if(kept, [&](std::size_t k) { return !std::isfinite(series.x[k] + series.y[k]); });
  return kept;
}

std::string draw(const Series& series, const Axis& across, const Axis& up) {
  using Style = Series::Style;
  std::string path;
  for (const std::size_t k : thinned(series)) {
    const bool joins =
        !path.empty() && (series.style == Style::line || series.style == Style::dashed);
    path += fmt::format("{}{:.1f} {:.1f}", joins ? 'L' : 'M', across.place(series.x[k]),
                        up.place(series.y[k]));
    if (!joins) path += series.style == Style::bars ? fmt::format("V{:.1f}", up.place(0)) : "h0";
  }
  const double thickness = series.style == Style::bars   ? 0.7 * (across.place(1) - across.place(0))
                           : series.style == Style::dots ? 3
                                                         : 1.8;
  std::string svg = fmt::format(
      R"(<path d="{}" fill="none" stroke="{}" stroke-width="{:.2f}" stroke-linejoin="round" {}/>)",
      path, colour_of(series), thickness,
      series.style == Style::dashed ? R"(stroke-dasharray="6 4")"
      : series.style == Style::bars ? ""
                                    : R"(stroke-linecap="round")");
  if (series.marks_stop) {
    svg += fmt::format(
        R"(<circle cx="{:.1f}" cy="{:.1f}" r="5" fill="none" stroke="{}" stroke-width="2"><title>stop</title></circle>)",
        across.place(series.x.back()), up.place(series.y.back()), colour_of(series));
  }
  return svg;
}

}  // namespace

Series Series::of_pairs(const std::vector<double>& pairs) {
  Series dots{.style = Style::dots};
  for (std::size_t k = 0; k < pairs.size(); ++k) (k % 2 == 0 ? dots.x : dots.y).push_back(pairs[k]);
  return dots;
}

void Plot::add_level(const std::string& name, double level, std::size_t colour) {
  std::vector<double> ends;
  for (const Series& other : series) ends.insert(ends.end(), other.x.begin(), other.x.end());
  if (!ends.empty())
    series.push_back({name,
                      {std::ranges::min(ends), std::ranges::max(ends)},
                      {level, level},
                      Series::Style::dashed,
                      colour});
}

std::string Plot::html() const {
  if (series.empty()) return "";
  const Axis across(series, &Series::x, is_x_log, left, right);
  const Axis up(series, &Series::y, prefers_log, bottom, top);
  std::string svg = fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", width,
                                height, escaped(title));
  for (const double tick : across.ticks(series[0].style == Series::Style::bars ? 1 : 0)) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4:.6g}</text>)",
        across.place(tick), top, bottom, bottom + 17, tick);
  }
  for (const double tick : up.ticks(0)) {
    svg += fmt::format(
        R"(<path class="grid" d="M{1} {0:.1f}H{2}"/><text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4:.5g}</text>)",
        up.place(tick), left, right, left - 6, tick);
  }
  svg += fmt::format(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (left + right) / 2,
                     height - 6, escaped(x_label));
  std::string legend;
  for (const Series& one : series) {
    if (one.y.empty()) continue;
    svg += draw(one, across, up);
    if (one.name.empty()) continue;
    legend += fmt::format(R"(<span><i style="border-top:3px {} {}"></i>{}</span>)",
                          one.style == Series::Style::dashed ? "dotted" : "solid", colour_of(one),
                          escaped(one.name));
  }
  if (std::ranges::any_of(series, &Series::marks_stop)) legend += "<span>&#9675; stop</span>";
  return figure(title, svg + R"(</svg><div class="legend">)" + legend + "</div>");
}

}  // namespace psgd
