#include "report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {
namespace {

Summary::json_pointer pointer_to(std::string key) {
  std::ranges::replace(key, '.', '/');
  return Summary::json_pointer("/" + key);
}

std::string goal_clause(const Summary& summary, const std::string& reason) {
  const double residual = number_at(summary, "residual").value_or(0);
  const auto goal = number_at(summary, "goal");
  if (!goal) return "";
  const bool is_noisy = summary.contains("delta");
  const std::string target =
      fmt::format("{} {:.4g}", is_noisy ? "the noise level tau*delta =" : "the tolerance", *goal);
  if (summary.value("goal_met", false))
    return fmt::format("; the goal is met, as the residual {:.4g} is within {}", residual, target);
  const std::string missed =
      fmt::format("; the goal is not met, as the residual {:.4g} is above {}", residual, target);
  if (reason != "stalled") return missed + ", so the run has not converged";
  if (is_noisy) return missed + ", which is usual where the model's error exceeds the noise";
  return missed + (summary.value("least_squares", false)
                       ? ": no x seems to fit the data, and the result is the least-squares "
                         "estimate at which the run came to rest"
                       : ", so the run has not converged");
}

std::string formatted(double value, KeyFigure::Style style) {
  using enum KeyFigure::Style;
  if (style == plain) return fmt::format("{:.6g}", value);
  if (style == percent) return fmt::format("{:.2f}%", 100 * value);
  return style == duration ? format_duration(value) : fmt::format("{:.0f}", value);
}

}  // namespace

void set_number(Summary& summary, const std::string& key, double value) {
  const bool is_whole = value == std::floor(value) && std::abs(value) < 1e18;
  summary[pointer_to(key)] = is_whole ? Summary(static_cast<std::int64_t>(value)) : Summary(value);
}

void set_value(Summary& summary, const std::string& key, const Scalar& value) {
  if (const auto number = number_in(value)) return set_number(summary, key, *number);
  std::visit([&](const auto& other) { summary[pointer_to(key)] = other; }, value);
}

std::optional<double> number_at(const Summary& summary, const std::string& key) {
  const auto pointer = pointer_to(key);
  if (!summary.contains(pointer) || !summary[pointer].is_number()) return std::nullopt;
  return summary[pointer].get<double>();
}

void write_summary(const std::filesystem::path& path, const Summary& summary) {
  replace_text_file(path, summary.dump(2, ' ', false, Summary::error_handler_t::replace) + "\n");
}

std::optional<Summary> read_summary(const std::filesystem::path& path) {
  Summary summary = Summary::parse(read_text_file(path), nullptr, false);
  if (!summary.is_object()) return std::nullopt;
  return summary;
}

std::string outcome_sentence(const Summary& summary) {
  const std::string reason = summary.value("stop_reason", "");
  const std::string length =
      fmt::format("after {:.6g} epochs ({:.0f} steps)", number_at(summary, "epochs").value_or(0),
                  number_at(summary, "steps").value_or(0));
  static const std::map<std::string, std::string> finished{
      {"epochs", "at the end of its budget of epochs"},
      {"steps", "at the end of its budget of steps"},
      {"a_priori", "by the a-priori rule"},
      {"discrepancy", "by the discrepancy principle"},
      {"tolerance", "at the tolerance"},
      {"stalled", "because it stalled"}};
  static const std::map<std::string, std::string> interrupted{
      {"wall_time", "at its wall time"}, {"signal", "on a signal"}, {"requested", "on request"}};
  if (finished.contains(reason))
    return fmt::format("The run finished {} {}{}.", length, finished.at(reason),
                       goal_clause(summary, reason));
  if (interrupted.contains(reason))
    return fmt::format("The run stopped early {} {}; the same command goes on from its checkpoint.",
                       interrupted.at(reason), length);
  if (summary.contains("failure"))
    return fmt::format("The run failed {}: {}.", length, summary.value("failure", ""));
  if (summary.value("live", false)) return fmt::format("The run is running, {}.", length);
  return fmt::format("The run was killed {}; the same command goes on from its last checkpoint.",
                     length);
}

const KindFigures& figures_of(const Summary& summary, const FigureTable& table) {
  static const KindFigures none;
  const auto found = table.find(summary.value("kind", ""));
  return found == table.end() ? none : found->second;
}

std::vector<std::pair<std::string, std::string>> key_figures(const Summary& summary,
                                                             const FigureTable& table) {
  using enum KeyFigure::Style;
  std::vector<std::pair<std::string, std::string>> figures;
  const auto add = [&](const std::vector<KeyFigure>& wanted) {
    for (const KeyFigure& figure : wanted) {
      const auto value = number_at(summary, figure.key);
      const bool is_hidden = !figure.unless.empty() && number_at(summary, figure.unless);
      if (value && !is_hidden && (figure.style != count_if_any || *value > 0))
        figures.emplace_back(figure.name, formatted(*value, figure.style));
    }
  };
  add({{"residual", "residual"}, {"noise norm delta", "delta"}, {"relative error", "error"}});
  add(figures_of(summary, table).key_figures);
  add({{"best iterate at step", "best_step", whole},
       {"steps not evaluable", "skipped.unevaluable", count_if_any},
       {"equations not evaluable", "skipped.equations", count_if_any},
       {"time to load", "seconds.load", duration},
       {"time to solve", "seconds.solve", duration}});
  return figures;
}

std::string outcome_text(const Summary& summary, const FigureTable& table) {
  std::string text = outcome_sentence(summary) + "\n";
  for (const auto& [name, value] : key_figures(summary, table))
    text += fmt::format("  {:<24} {}\n", name, value);
  return text;
}

}  // namespace psgd
