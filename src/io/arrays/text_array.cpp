#include <bit>

#include "arrays/formats.hpp"
#include "arrays/raw_array.hpp"
#include "text/decimal_mark.hpp"
#include "text/records.hpp"
#include "text/row_parser.hpp"

namespace psgd {

namespace {

struct TextArray {
  explicit TextArray(const Source& source) : layout(sniff_table(source, hints)) {
    if (layout.is_libsvm)
      throw input_error("{}: this is LIBSVM text, which only problem.table takes", source.label());
    for (std::size_t column = 0; column < layout.columns.size(); ++column) {
      if (!layout.is_padding(column)) choice.features.push_back(column);
    }
    choose_decimal_mark(source, choice.features, layout);
  }

  TableHints hints{.is_array = true};
  TableLayout layout;
  ColumnChoice choice;
};

}  // namespace

std::unique_ptr<ArraySource> open_text_array(const Source& source) {
  const auto [hints, layout, choice] = TextArray(source);
  RecordReader records(source, layout, hints);
  RowParser parser(layout, hints, choice, records.lines);
  const auto values = std::make_shared<GrowingArray<double>>();
  while (const auto record = records.next()) {
    const Row& row = parser.parse(*record);
    if (row.lacks_feature)
      throw records.lines.error("a value in this row is missing or not finite; correct it");
    std::ranges::copy(row.features, values->extend(row.features.size()));
  }
  Shape shape{records.counts.rows, choice.features.size()};
  if (shape[1] == 1) shape.pop_back();
  return std::make_unique<RawArray>(
      memory_stream(source.label(), values, values->data(), values->size() * sizeof(double)), 0,
      Element{'f', sizeof(double), std::endian::native == std::endian::big}, shape);
}

std::optional<std::string> dialect_of(const Source& source) {
  if (format_of(source) != Format::text) return std::nullopt;
  const TextArray text(source);
  RecordReader records(source, text.layout, text.hints);
  while (records.next()) {
  }
  return describe_dialect(source, text.layout, records.counts);
}

}  // namespace psgd
