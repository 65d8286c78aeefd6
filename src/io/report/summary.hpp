#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "options/value.hpp"
#include "report/kind_figures.hpp"
#include "storage/atomic_file.hpp"

namespace psgd {

/// The content of summary.json, and of progress.json while a run goes on.
using Summary = nlohmann::ordered_json;

/// `key` may be dotted. A whole number is written as one.
void set_number(Summary& summary, const std::string& key, double value);
void set_value(Summary& summary, const std::string& key, const Scalar& value);
std::optional<double> number_at(const Summary& summary, const std::string& key);

void write_summary(const std::filesystem::path& path, const Summary& summary, const Replacing& how);
/// None if there is no such file, or it is another program's.
std::optional<Summary> read_summary(const std::filesystem::path& path);

/// The verdict with its evidence, and why the run stopped.
std::string outcome_sentence(const Summary& summary);

/// Those of the run's kind; none if it is unknown.
const KindFigures& figures_of(const Summary& summary, const FigureTable& table);

/// The figures that a user looks for first, a line each.
std::vector<std::pair<std::string, std::string>> key_figures(const Summary& summary,
                                                             const FigureTable& table);

/// The sentence and the figures, for a terminal.
std::string outcome_text(const Summary& summary, const FigureTable& table);

}  // namespace psgd
