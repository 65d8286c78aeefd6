#include "report/figures.hpp"

#include <fmt/format.h>

#include <numeric>

#include "report/markup.hpp"
#include "report/picture.hpp"
#include "report/plot.hpp"

namespace psgd {
namespace {

using Style = Series::Style;
const std::vector<std::string> sets{"train", "validation", "test"};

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

Plot history_plot(const std::vector<RunRecord>& runs, const std::string& title,
                  const std::string& column, bool by_time, bool log) {
  Plot plot{title, by_time ? "seconds" : "epochs", log, {}};
  for (std::size_t k = 0; k < runs.size(); ++k) {
    const RunRecord& run = runs[k];
    const std::string name = runs.size() > 1 ? run.name : "";
    if (run.history.contains(column))
      plot.series.push_back({name, abscissa(run, by_time), run.history.at(column), Style::line, k,
                             run.summary.contains("stop_reason")});
    for (std::size_t set = 0; set < sets.size(); ++set) {
      const std::string own = sets[set] + "_" + column;
      if (!run.history.contains(own)) continue;
      plot.series.push_back({name.empty() ? sets[set] : name + ": " + sets[set],
                             abscissa(run, by_time), run.history.at(own),
                             runs.size() > 1 && set == 0 ? Style::dashed : Style::line,
                             runs.size() > 1 ? k : set});
    }
  }
  return plot;
}

std::string confusion_table(const std::vector<std::string>& classes,
                            const std::vector<double>& counts) {
  const std::size_t size = classes.size();
  std::string html =
      R"(<div class="scroll"><table class="confusion"><tr><th>true \ predicted</th>)";
  for (const std::string& label : classes) html += "<th>" + escaped(label) + "</th>";
  html += "<th>total</th><th>right</th></tr>";
  std::vector<double> totals(size);
  double right = 0;
  for (std::size_t truth = 0; truth < size; ++truth) {
    const double* row = &counts[truth * size];
    const double total = std::reduce(row, row + size);
    html += "<tr><th>" + escaped(classes[truth]) + "</th>";
    for (std::size_t k = 0; k < size; ++k) {
      totals[k] += row[k];
      html += row[k] == 0 ? "<td>0</td>"
                          : fmt::format(R"x(<td style="background:rgba({},{:.2f})">{:.0f}</td>)x",
                                        k == truth ? "0,158,115" : "213,94,0",
                                        0.5 * std::sqrt(row[k] / total), row[k]);
    }
    right += row[truth];
    html += fmt::format("<th>{:.0f}</th><th>{:.1f}%</th></tr>", total,
                        100 * row[truth] / std::max(1.0, total));
  }
  html += "<tr><th>total</th>";
  for (const double total : totals) html += fmt::format("<th>{:.0f}</th>", total);
  const double all = std::reduce(totals.begin(), totals.end());
  return html + fmt::format("<th>{:.0f}</th><th>{:.2f}%</th></tr></table></div>", all,
                            100 * right / std::max(1.0, all));
}

const Array* attached(const RunRecord& run, const std::string& name) {
  const auto found = run.attachments.arrays.find(name);
  return found == run.attachments.arrays.end() ? nullptr : &found->second;
}

}  // namespace

std::string history_figures(const std::vector<RunRecord>& runs) {
  std::string html;
  for (const bool by_time : {false, true}) {
    Plot plot = history_plot(runs, by_time ? "Residual against time" : "Residual against epochs",
                             "residual", by_time, true);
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
  html += history_plot(runs, "Error relative to the truth", "error", false, true).html();
  const std::string accuracy = history_plot(runs, "Accuracy", "accuracy", false, false).html();
  html += accuracy.empty()
              ? history_plot(runs, "Root mean square error", "rmse", false, true).html()
              : accuracy;
  html += history_plot(runs, "Relative residual", "relative_residual", false, true).html();
  if (accuracy.empty())
    html += history_plot(runs, "Performance: 1 − mean relative error", "performance", false, false)
                .html();
  return html;
}

std::string solution_figures(const RunRecord& run) {
  if (run.shape.empty() || run.summary.value("kind", "") == "network") return "";
  const Array* truth = attached(run, "preview/truth");
  if (run.shape.size() == 1) {
    const Style style = run.x.size < 20 ? Style::dots : Style::line;
    Plot plot{"Solution",
              "index",
              false,
              {{"result", counting(run.x.size, 0), to_doubles(run.x), style, 0}}};
    if (truth != nullptr)
      plot.series.push_back(
          {"truth", counting(run.x.size, 0), to_doubles(truth->values), style, 1});
    return plot.html();
  }
  const bool has_channels = run.summary.value("has_channels", false);
  const Picture result(run.shape, run.x, has_channels);
  const Bounds window =
      (truth != nullptr ? Picture(truth->shape, truth->values, true) : result).window();
  const bool is_stack = run.shape.size() == 3 && !has_channels;
  std::string html = result.html(
      is_stack ? fmt::format("Result, slice {} of 0 to {}", run.shape[0] / 2, run.shape[0] - 1)
               : "Result",
      window);
  if (const Array* data = attached(run, "preview/data")) {
    const Picture picture(data->shape, data->values, true);
    html +=
        picture.html("Data", run.summary.value("kind", "") == "deblur" ? window : picture.window());
  }
  return truth != nullptr ? html + Picture(truth->shape, truth->values, true).html("Truth", window)
                          : html;
}

std::string prediction_figures(const RunRecord& run) {
  std::string html;
  for (const std::string& set : sets) {
    if (const Array* errors = attached(run, set + "/sample_errors");
        errors != nullptr && !errors->values.empty()) {
      Series dots{.style = Style::dots};
      const std::vector<double> pairs = to_doubles(errors->values);
      for (std::size_t k = 0; k < pairs.size(); ++k)
        (k % 2 == 0 ? dots.x : dots.y).push_back(pairs[k]);
      Plot plot{fmt::format("Relative prediction error by sample ({} of the {} rows)",
                            dots.x.size(), set),
                "row",
                false,
                {dots}};
      const double mean = 1 - number_at(run.summary, set + ".performance").value_or(1);
      plot.add_level(fmt::format("mean {:.4g}", mean), mean, 1);
      html += plot.html();
    }
    const Array* confusion = attached(run, set + "/confusion");
    if (confusion == nullptr || confusion->shape[0] > 100) continue;
    html += figure(
        "Confusion matrix of the " + set + " rows",
        confusion_table(run.attachments.words.at("model/classes"), to_doubles(confusion->values)),
        "wide");
  }
  return html;
}

std::string worker_figures(const RunRecord& run) {
  const Summary workers = run.summary.value("workers", Summary::array());
  std::string html;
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
    if (!bars.y.empty()) html += Plot{title, "worker rank", false, {bars}}.html();
  }
  return html;
}

}  // namespace psgd
