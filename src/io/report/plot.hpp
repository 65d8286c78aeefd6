#pragma once

#include <optional>
#include <string>
#include <vector>

namespace psgd {

struct Series {
  enum class Style : unsigned char { line, dashed, dots, bars };

  std::string name;
  std::vector<double> x;
  std::vector<double> y;
  Style style = Style::line;
  std::size_t colour = 0;
  bool marks_stop = false;  ///< a ring around the last point

  /// Dots, from x and y in turn.
  static Series of_pairs(const std::vector<double>& pairs);
};

struct Plot {
  std::string title;
  std::string x_label;
  bool prefers_log = false;  ///< taken if the values span enough to gain from it
  std::vector<Series> series;

  bool is_x_log = false;

  /// A dashed line across the plot.
  void add_level(const std::string& name, double level, std::size_t colour);

  /// A figure with inline SVG, whose size does not grow with the number of points. Empty if there
  /// is nothing to draw.
  [[nodiscard]] std::string html() const;
};

}  // namespace psgd
