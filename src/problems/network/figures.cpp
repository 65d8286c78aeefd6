#include "network/figures.hpp"

#include <cmath>
#include <numeric>

#include "network/options.hpp"
#include "numerics/statistics.hpp"
#include "report/markup.hpp"
#include "report/plot.hpp"
#include "report/run_record.hpp"

namespace psgd {
namespace {

std::string confusion_table(const std::vector<std::string>& classes,
                            const std::vector<double>& counts) {
  const std::size_t size = classes.size();
  std::string html =
      R"(<div class="scroll"><table class="confusion"><tr><th>true \ predicted</th>)";
  for (const std::string& label : classes) html += "<th>" + escaped(label) + "</th>";
  html += "<th>total</th><th>recall</th></tr>";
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

std::string prediction_figures(const RunRecord& run) {
  std::string html;
  for (const std::string set : set_names) {
    if (const Array* errors = run.attached(set + "/sample_errors");
        errors != nullptr && !errors->values.empty()) {
      const Series dots = Series::of_pairs(to_doubles(errors->values));
      Plot plot{fmt::format("Relative prediction error by sample ({} of the {} rows)",
                            dots.x.size(), set),
                "row",
                false,
                {dots}};
      const double mean = 1 - number_at(run.summary, set + ".performance").value_or(1);
      plot.add_level(fmt::format("mean {:.4g}", mean), mean, 1);
      html += plot.html();
    }
    const Array* confusion = run.attached(set + "/confusion");
    if (confusion == nullptr || confusion->shape[0] > 100) continue;
    html += figure(
        "Confusion matrix of the " + set + " rows",
        confusion_table(run.attachments.words.at("model/classes"), to_doubles(confusion->values)),
        "wide");
  }
  return html;
}

/// The pooled deviation of several targets gave their standard errors; each has its own.
void part_errors_by_target(RunRecord& run) {
  const Array* own = run.attached("train/target_rmse");
  if (own == nullptr || run.attached("standard_errors") == nullptr) return;
  const std::span<const double> deviations = own->values.as<double>();
  const double pooled = root_mean_square(deviations);
  const std::span<double> errors = run.attachments.arrays.at("standard_errors").values.as<double>();
  for (std::size_t k = 0; k < errors.size() && pooled > 0; ++k) {
    if (std::isfinite(errors[k])) errors[k] *= deviations[k % deviations.size()] / pooled;
  }
}

void complete(RunRecord& run) {
  part_errors_by_target(run);
  const std::vector<std::string>& classes = run.attachments.words.at("model/classes");
  for (const std::string set : set_names) {
    if (const Array* area = run.attached(set + "/auc"))
      run.summary[set]["auc"] = area->values.as<double>()[0];
    const Array* recalls = run.attached(set + "/recall");
    for (std::size_t k = 0; recalls != nullptr && k < classes.size() && classes.size() <= 100; ++k)
      run.summary[set]["recall"][classes[k]] = recalls->values.as<double>()[k];
  }
}

}  // namespace

KindFigures network_figures() {
  using enum KeyFigure::Style;
  const std::vector<std::string> sets(set_names.begin(), set_names.end());
  KindFigures figures{
      .progress_columns = {"validation_accuracy", "test_accuracy"},
      .curves = {{"Accuracy", "accuracy", false, sets},
                 {"Log loss", "log_loss", true, sets},
                 {"Root mean square error", "rmse", true, sets, "accuracy"},
                 {"Relative residual", "relative_residual", true, sets},
                 {"Performance: 1 − mean relative error", "performance", false, sets, "accuracy"}},
      .shows_solution = false,
      .complete = complete,
      .heading = "Predictions",
      .section = prediction_figures};
  for (const std::string& set : sets) {
    figures.key_figures.push_back({set + " accuracy", set + ".accuracy", percent});
    figures.key_figures.push_back({set + " RMSE", set + ".rmse", plain, set + ".accuracy"});
    figures.key_figures.push_back({set + " log loss", set + ".log_loss"});
    figures.key_figures.push_back({set + " ROC area", set + ".auc"});
  }
  figures.key_figures.push_back({"rows dropped", "rows.dropped", count_if_any});
  return figures;
}

}  // namespace psgd
