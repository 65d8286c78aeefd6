#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "report/figures.hpp"
#include "report/plot.hpp"

namespace psgd {
namespace {

/// A row of /prior/trials.
struct Trial {
  double image;
  double weight;
  double rounding;
  double multiplicative_steps;
  double error;
};

/// `chosen` is the image's weight.
std::string search_plot(std::vector<Trial> trials, double chosen, const std::string& title) {
  std::ranges::sort(trials, {},
                    [](const Trial& own) { return std::pair(own.rounding, own.weight); });
  Plot plot{.title = title, .x_label = "weight", .prefers_log = true, .is_x_log = true};
  std::map<double, Series> by_rounding;
  for (const Trial& trial : trials) {
    if (trial.multiplicative_steps > 0) continue;
    by_rounding[trial.rounding].x.push_back(trial.weight);
    by_rounding[trial.rounding].y.push_back(trial.error);
  }
  for (std::size_t colour = 0; auto& [rounding, series] : by_rounding) {
    series.colour = colour++;
    plot.series.push_back({"", series.x, series.y, Series::Style::dots, series.colour});
    series.name = rounding > 0 ? fmt::format("rounded below {:.3g}", rounding) : "total variation";
    plot.series.push_back(series);
  }
  for (const Trial& trial : trials) {
    if (trial.multiplicative_steps > 0)
      plot.add_level(fmt::format("{:.0f} multiplicative steps{}", trial.multiplicative_steps,
                                 chosen > 0 ? "" : ", chosen"),
                     trial.error, 3);
  }
  const auto [least, most] = std::ranges::minmax(trials, {}, &Trial::error);
  if (chosen > 0)
    plot.series.push_back(
        {"chosen", {chosen, chosen}, {least.error, most.error}, Series::Style::dashed, 6});
  return plot.html();
}

}  // namespace

std::string search_figures(const RunRecord& run) {
  const Array* choices = run.attached("prior/choices");
  const Array* table = run.attached("prior/trials");
  if (choices == nullptr || table == nullptr) return "";
  const std::vector<double> chosen = to_doubles(choices->values);
  const std::vector<double> values = to_doubles(table->values);
  std::map<double, std::vector<Trial>> searches;
  for (std::span row(values); row.size() >= 5; row = row.subspan(5))
    searches[row[0]].push_back({row[0], row[1], row[2], row[3], row[4]});
  Series weights{.style = Series::Style::dots};
  for (std::size_t k = 0; k + 3 <= chosen.size(); k += 3) {
    weights.x.push_back(static_cast<double>(weights.y.size()));
    weights.y.push_back(chosen[k]);
  }
  const bool is_stack = weights.y.size() > 1;
  std::string html = is_stack ? Plot{"Weight of each slice", "slice", true, {weights}}.html() : "";
  constexpr std::size_t most_plots = 5;
  for (std::size_t count = 0; const auto& [image, trials] : searches) {
    if (count++ % ceil_div(searches.size(), most_plots) != 0) continue;
    html += search_plot(
        trials, weights.y.at(static_cast<std::size_t>(image)),
        "Error at the held-out values" + (is_stack ? fmt::format(", slice {}", image) : ""));
  }
  return html;
}

}  // namespace psgd
