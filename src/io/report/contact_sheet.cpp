#include "report/contact_sheet.hpp"

#include <fmt/format.h>

#include <array>

#include "report/picture.hpp"

namespace psgd {
namespace {

/// Five rows of three dots, an octal digit for each row.
unsigned glyph_of(char sign) {
  constexpr std::array<unsigned, 10> digits{075557, 026227, 071747, 071717, 055711,
                                            074717, 074757, 071111, 075757, 075717};
  return sign == '.' ? 000002 : sign == '-' ? 000700 : digits.at(sign - '0');
}

void write_number(double number, std::size_t dot, Bitmap& page) {
  const std::string text = fmt::format("{:.2f}", number);
  for (std::size_t row = 0; row < std::min(page.rows, 7 * dot); ++row) {
    for (std::size_t column = 0; column < std::min(page.columns, (4 * text.size() + 1) * dot);
         ++column) {
      const std::size_t down = row / dot;
      const std::size_t across = column / dot % 4;
      const bool is_lit =
          down >= 1 && down <= 5 && across >= 1 &&
          (glyph_of(text[column / dot / 4]) >> (3 * (5 - down) + 3 - across) & 1U) != 0;
      page.samples[row * page.columns + column] = is_lit ? 255 : 0;
    }
  }
}

}  // namespace

Bitmap contact_sheet(const Array& pages, const std::vector<double>& labels) {
  const std::size_t count = pages.shape[0];
  const Shape shape{pages.shape[1], pages.shape[2]};
  const std::size_t size = element_count(shape);
  const std::size_t across = ceil_div(count, ceil_div(count, 5));
  Bitmap sheet{ceil_div(count, across) * shape[0], across * shape[1]};
  sheet.samples.resize(sheet.rows * sheet.columns);
  const Bounds window = Picture(pages.shape, pages.values, false).window();
  for (std::size_t k = 0; k < count; ++k) {
    Bitmap page = Picture(shape, pages.values[{k * size, (k + 1) * size}], false).bitmap(window);
    if (!labels.empty()) write_number(labels[k], 1 + shape[1] / 160, page);
    for (std::size_t row = 0; row < page.rows; ++row)
      std::copy_n(&page.samples[row * page.columns], page.columns,
                  &sheet.samples[(k / across * page.rows + row) * sheet.columns +
                                 k % across * page.columns]);
  }
  return sheet;
}

}  // namespace psgd
