#include "report/summary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace psgd {
namespace {

Summary::json_pointer pointer_to(std::string key) {
  std::ranges::replace(key, '.', '/');
  return Summary::json_pointer("/" + key);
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

void write_summary(const std::filesystem::path& path, const Summary& summary,
                   const Replacing& how) {
  replace_text_file(path, summary.dump(2, ' ', false, Summary::error_handler_t::replace) + "\n",
                    how);
}

std::optional<Summary> read_summary(const std::filesystem::path& path) {
  Summary summary = Summary::parse(read_text_file(path), nullptr, false);
  if (!summary.is_object() || !number_at(summary, "epoch_steps") || !number_at(summary, "unknowns"))
    return std::nullopt;
  return summary;
}

namespace {

/// What became of the run, without the words "the run".
std::string course_of(const Summary& summary) {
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
      {"least_squares", "by its test of optimality"},
      {"converged", "because x had converged"},
      {"stalled", "because it stalled"}};
  static const std::map<std::string, std::string> interrupted{
      {"wall_time", "at its wall time"},
      {"signal", "on a signal"},
      {"requested", "on request"},
      {"workers_lost", "for want of workers"}};
  if (finished.contains(reason)) return fmt::format("finished {} {}", length, finished.at(reason));
  if (interrupted.contains(reason))
    return fmt::format("stopped early {} {}{}", interrupted.at(reason), length,
                       summary.value("has_checkpoint", true)
                           ? "; the same command goes on from its checkpoint"
                           : "");
  if (summary.contains("failure"))
    return fmt::format("failed {}: {}", length, summary.value("failure", ""));
  if (summary.value("live", false)) return "is running, " + length;
  return fmt::format("was killed {}; the same command goes on from its last checkpoint", length);
}

std::string estimates_text(const Summary& summary) {
  std::string text;
  const Summary errors = summary.value("standard_errors", Summary::array());
  for (std::size_t k = 0; k < errors.size(); ++k) {
    const double error = errors[k].is_number() ? errors[k].get<double>() : HUGE_VAL;
    text += fmt::format("  {:<24} {:<16.9g} {}\n",
                        summary.contains("names") ? excerpt(summary["names"][k].get<std::string>())
                                                  : fmt::format("x[{}]", k),
                        summary["x"][k].get<double>(),
                        std::isfinite(error) ? fmt::format("standard error {:.4g}", error)
                                             : "not determined by the data");
  }
  return text;
}

}  // namespace

std::string outcome_sentence(const Summary& summary) {
  std::string verdict = summary.value("verdict", "");
  if (verdict.empty()) return fmt::format("The run {}.", course_of(summary));
  verdict[0] = static_cast<char>(std::toupper(verdict[0]));
  const std::string evidence = summary.value("evidence", "");
  return fmt::format("{}: {} {}.", verdict, evidence.empty() ? "the run" : evidence + ". The run",
                     course_of(summary));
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
  add({{"rank", "rank", whole}, {"scaled condition", "condition"}});
  add({{"weight of the prior", "prior.weight", plain, "prior.multiplicative_steps"},
       {"multiplicative steps", "prior.multiplicative_steps", whole}});
  add(figures_of(summary, table).key_figures);
  add({{"best iterate at step", "best_step", whole},
       {"steps not evaluable", "skipped.unevaluable", count_if_any},
       {"equations not evaluable", "skipped.equations", count_if_any},
       {"workers lost", "lost_workers", count_if_any},
       {"time to load", "seconds.load", duration},
       {"time to solve", "seconds.solve", duration}});
  return figures;
}

std::string outcome_text(const Summary& summary, const FigureTable& table) {
  std::string text = outcome_sentence(summary) + "\n";
  for (const auto& [name, value] : key_figures(summary, table))
    text += fmt::format("  {:<24} {}\n", name, value);
  text += estimates_text(summary);
  for (const std::string& warning : summary.value("warnings", std::vector<std::string>{}))
    text += "warning: " + warning + "\n";
  return text;
}

}  // namespace psgd
