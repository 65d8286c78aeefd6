#include "report/figures.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <set>

#include "report/markup.hpp"
#include "report/picture.hpp"
#include "report/plot.hpp"

namespace psgd {
namespace {

using Style = Series::Style;

std::vector<double> counting(std::size_t count, double first) {
  std::vector<double> numbers(count);
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

std::vector<double> abscissa(const RunRecord& run, bool by_time) {
  if (by_time && run.history.contains("seconds")) return run.history.at("seconds");
  std::vector<double> epochs = run.history.at("step");
  for (double& epoch : epochs) epoch /= number_at(run.summary, "epoch_steps").value_or(1);
  return epochs;
}

Plot history_plot(std::span<const RunRecord> runs, const Curve& curve, bool by_time) {
  Plot plot{curve.title, by_time ? "seconds" : "epochs", curve.prefers_log, {}};
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const RunRecord& run = runs[k];
    const std::string name = runs.size() > 1 ? run.name : "";
    if (run.history.contains(curve.column))
      plot.series.push_back({name, abscissa(run, by_time), run.history.at(curve.column),
                             Style::line, k, run.summary.contains("stop_reason")});
    for (std::size_t part = 0; part < curve.parts.size(); ++part) {
      const std::string own = curve.parts[part] + "_" + curve.column;
      if (!run.history.contains(own)) continue;
      plot.series.push_back({(name.empty() ? "" : name + ": ") + curve.parts[part],
                             abscissa(run, by_time), run.history.at(own),
                             runs.size() > 1 && part == 0 ? Style::dashed : Style::line,
                             runs.size() > 1 ? k : part});
    }
  }
  return plot;
}

/// Those of the runs' kinds, each once.
std::string own_curves(std::span<const RunRecord> runs, const FigureTable& table) {
  std::string html;
  std::set<std::string> drawn;
  for (const RunRecord& run : runs) {
    for (const Curve& curve : figures_of(run.summary, table).curves) {
      if (drawn.contains(curve.column) || drawn.contains(curve.unless)) continue;
      const Plot plot = history_plot(runs, curve, false);
      if (!plot.series.empty()) drawn.insert(curve.column);
      html += plot.html();
    }
  }
  return html;
}

/// The middle slice, and cuts through the middle along the two other axes.
std::string stack_figures(const RunRecord& run, Bounds& window) {
  const Shape& shape = run.shape;
  std::array<std::vector<double>, 2> cuts;
  std::vector<double> sample;  // the middle slice may be empty
  const std::size_t spacing = ceil_div(shape[0], 256);
  const std::size_t stride = (element_count(shape) / spacing >> 16U) | 1U;
  std::vector<double> values;
  for (std::size_t slice = 0; slice < shape[0]; ++slice) {
    if (slice % spacing == 0) {
      values = to_doubles(run.slice(slice));
      for (std::size_t k = slice % stride; k < values.size(); k += stride)
        sample.push_back(values[k]);
    }
    std::copy_n(&values[shape[1] / 2 * shape[2]], shape[2], std::back_inserter(cuts[0]));
    for (std::size_t row = 0; row < shape[1]; ++row)
      cuts[1].push_back(values[row * shape[2] + shape[2] / 2]);
  }
  window = Picture({sample.size(), 1}, view_of(sample), false).window();
  std::string html =
      Picture({shape[1], shape[2]}, run.slice(shape[0] / 2), false)
          .html(fmt::format("Result, slice {} of 0 to {}", shape[0] / 2, shape[0] - 1), window,
                true);
  for (std::size_t axis = 1; axis < 3 && shape[0] > 1; ++axis) {
    html += Picture({shape[0], shape[3 - axis]}, view_of(cuts.at(axis - 1)), false)
                .html(fmt::format("All slices, at {} {}", axis == 1 ? "row" : "column",
                                  shape[axis] / 2),
                      window);
  }
  return html;
}

}  // namespace

std::string history_figures(std::span<const RunRecord> runs, const FigureTable& table) {
  std::string html;
  for (const bool by_time : {false, true}) {
    Plot plot = history_plot(
        runs, {by_time ? "Residual against time" : "Residual against epochs", "residual"}, by_time);
    std::vector<double> drawn;
    for (const RunRecord& run : runs) {
      const auto goal = number_at(run.summary, "goal");
      if (!goal || !run.summary.contains("delta") || std::ranges::count(drawn, *goal) != 0)
        continue;
      plot.add_level(fmt::format("τδ = {:.4g}", *goal), *goal, 6);
      drawn.push_back(*goal);
    }
    html += plot.html();
  }
  return html + history_plot(runs, {"Error relative to the truth", "error"}, false).html() +
         own_curves(runs, table);
}

std::string solution_figures(const RunRecord& run, const KindFigures& own) {
  if (run.shape.empty() || !own.shows_solution) return "";
  const View x = run.x.values;
  const Array* truth = run.attached("preview/truth");
  if (run.shape.size() == 1) {
    const Style style = x.size < 20 ? Style::dots : Style::line;
    Plot plot{
        "Solution", "index", false, {{"result", counting(x.size, 0), to_doubles(x), style, 0}}};
    if (truth != nullptr)
      plot.series.push_back({"truth", counting(x.size, 0), to_doubles(truth->values), style, 1});
    return plot.html();
  }
  const bool has_channels = run.summary.value("has_channels", false);
  std::string html;
  Bounds window;
  if (run.shape.size() == 3 && !has_channels) {
    html = stack_figures(run, window);
  } else {
    const Picture result(run.shape, x, has_channels);
    window = (truth != nullptr ? Picture(truth->shape, truth->values, true) : result).window();
    html = result.html("Result", window, true);
  }
  if (const Array* data = run.attached("preview/data")) {
    const Picture picture(data->shape, data->values, true);
    html += picture.html("Data", own.data_is_like_solution ? window : picture.window());
  }
  return truth != nullptr ? html + Picture(truth->shape, truth->values, true).html("Truth", window)
                          : html;
}

std::string fit_figures(const RunRecord& run) {
  std::string html;
  if (const Array* residuals = run.attached("fit/residuals")) {
    const Series dots = Series::of_pairs(to_doubles(residuals->values));
    html += Plot{"Residuals: data less model", "equation", false, {dots}}.html();
  }
  const Array* errors = run.attached("standard_errors");
  if (errors == nullptr) return html;
  const std::vector<double> values = to_doubles(errors->values);
  if (values.size() > 100)
    return html + Plot{"Standard errors",
                       "index",
                       true,
                       {{"", counting(values.size(), 0), values, Style::dots}}}
                      .html();
  const std::vector<double> x = to_doubles(run.x.values);
  const auto names = run.attachments.words.find("names");
  std::string rows;
  for (std::size_t k = 0; k < values.size(); ++k) {
    rows += fmt::format(
        "<tr><th>{}</th><td>{:.9g}</td><td>{}</td></tr>",
        names != run.attachments.words.end() ? escaped(names->second[k]) : std::to_string(k), x[k],
        std::isfinite(values[k]) ? fmt::format("{:.4g}", values[k]) : "not determined");
  }
  return html +
         figure(
             "Estimates",
             R"(<div class="scroll"><table><tr><th>unknown</th><th>x</th><th>standard error</th></tr>)" +
                 rows + "</table></div>");
}

std::string worker_figures(const RunRecord& run) {
  const Summary workers = run.summary.value("workers", Summary::array());
  std::string html;
  if (workers.size() < 2) return html;
  for (const auto& [title, key] :
       {std::pair("Share of the steps (%)", "steps"), std::pair("Busy share (%)", "busy"),
        std::pair("Staleness (updates merged during one batch)", "staleness")}) {
    Series bars{.x = counting(workers.size(), 1), .style = Style::bars};
    for (const Summary& worker : workers) bars.y.push_back(number_at(worker, key).value_or(0));
    const double total = std::max(1.0, std::reduce(bars.y.begin(), bars.y.end()));
    for (double& value : bars.y)
      value *= key == std::string_view("steps")  ? 100 / total
               : key == std::string_view("busy") ? 100
                                                 : 1;
    html += Plot{title, "worker rank", false, {bars}}.html();
  }
  return html;
}

}  // namespace psgd
