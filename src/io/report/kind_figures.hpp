#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace psgd {

struct RunRecord;

/// A number of summary.json that a user looks for first.
struct KeyFigure {
  enum class Style : std::uint8_t { plain, percent, whole, count_if_any, duration };

  std::string name;
  std::string key;
  Style style = Style::plain;
  std::string unless;  ///< a key whose presence hides this one
};

/// A column of the history, plotted against epochs.
struct Curve {
  std::string title;
  std::string column;
  bool prefers_log = true;
  /// If not empty, the plot has a line for each column "PART_column".
  std::vector<std::string> parts;
  std::string unless;  ///< the column of an earlier curve that, if drawn, hides this one
};

/// What the output and the report show of one kind, beyond what they show of all.
struct KindFigures {
  std::vector<KeyFigure> key_figures;
  std::vector<std::string> progress_columns;
  std::vector<Curve> curves;

  /// Whether x means something to the user as a curve or a picture.
  bool shows_solution = true;
  /// Whether the picture of the data is on the scale of the solution's.
  bool data_is_like_solution = false;

  /// Adds to the summary of a run that has ended what only its attachments hold.
  void (*complete)(RunRecord&) = nullptr;

  /// A section of the kind's own, as HTML figures.
  std::string heading;
  std::string (*section)(const RunRecord&) = nullptr;
};

/// By the name of the kind.
using FigureTable = std::map<std::string, KindFigures>;

}  // namespace psgd
