#include <bit>

#include "arrays/formats.hpp"
#include "arrays/raw_array.hpp"
#include "text/row_parser.hpp"

namespace psgd {

std::unique_ptr<ArraySource> open_text_array(const std::filesystem::path& path) {
  const TableHints hints{.is_array = true};
  const TableLayout layout = sniff_table(path, hints);
  if (layout.is_libsvm)
    throw input_error("{}: this is LIBSVM text, which only problem.table takes", path.string());
  ColumnChoice choice;
  for (std::size_t column = 0; column < layout.columns.size(); ++column) {
    const bool is_unnamed = layout.names.empty()
                                ? layout.columns[column] == TableLayout::Content::nothing
                                : layout.names[column].empty();
    if (!is_unnamed) choice.features.push_back(column);
  }
  LineReader reader(path);
  reader.seek(layout.data_offset, layout.data_line);
  RowParser parser(layout, hints, choice, reader);
  const auto values = std::make_shared<GrowingArray<double>>();
  std::size_t rows = 0;
  for (std::string spill; const auto record = next_record(reader, layout.delimiter, spill);
       ++rows) {
    const Row& row = parser.parse(*record);
    if (row.has_missing)
      throw reader.error("a value in this row is missing or not finite; correct it");
    std::ranges::copy(row.features, values->extend(row.features.size()));
  }
  const Shape shape =
      choice.features.size() == 1 ? Shape{rows} : Shape{rows, choice.features.size()};
  return std::make_unique<RawArray>(
      memory_stream(path.string(), values, values->data(), values->size() * sizeof(double)), 0,
      Element{'f', sizeof(double), std::endian::native == std::endian::big}, shape);
}

}  // namespace psgd
