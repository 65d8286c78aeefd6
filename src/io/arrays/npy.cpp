#include <algorithm>

#include "arrays/formats.hpp"
#include "arrays/raw_array.hpp"
#include "base/text.hpp"
#include "text/cells.hpp"

namespace psgd {
namespace {

/// What stands between `open` and `close` after `key`, in the header's Python dictionary.
std::optional<std::string_view> field(std::string_view header, std::string_view key, char open,
                                      char close) {
  const std::size_t named = header.find(key);
  if (named == std::string_view::npos) return std::nullopt;
  const std::string_view rest = trim(header.substr(named + key.size()));
  const std::size_t end = rest.find(close, 1);
  if (!rest.starts_with(open) || end == std::string_view::npos) return std::nullopt;
  return rest.substr(1, end - 1);
}

}  // namespace

std::unique_ptr<ArraySource> open_npy(std::unique_ptr<ByteStream> stream) {
  const std::string label = stream->label;
  const auto damaged = [&] {
    return input_error("{}: its NumPy header is truncated or damaged; save the array again", label);
  };
  const std::string magic = stream->read_text(8);
  if (magic.size() < 8 || !magic.starts_with("\x93NUMPY")) throw damaged();
  const Element length_type{'u', magic[6] == 1 ? 2U : 4U, false};
  std::string length_bytes = stream->read_text(length_type.size);
  if (length_bytes.size() < length_type.size) throw damaged();
  std::vector<double> length(1);
  length_type.convert(length_bytes.data(), view_of(length));
  const std::string header = stream->read_text(static_cast<std::size_t>(std::min(length[0], 1e6)));
  const auto sizes = field(header, "'shape':", '(', ')');
  if (static_cast<double>(header.size()) < length[0] || !sizes) throw damaged();

  const std::string_view type = field(header, "'descr':", '\'', '\'').value_or("a record");
  if (type.size() < 2) throw damaged();
  if (type[1] == 'c') throw complex_data_error(label);
  const Element element{type[1] == 'b' ? 'u' : type[1], parse_count(type.substr(2)).value_or(0),
                        type[0] == '>'};
  if (!element.is_supported())
    throw input_error("{}: its type is {}, not a real number; convert it with astype(float)", label,
                      excerpt(type));

  Shape shape;
  std::vector<std::string_view> cells;
  split_cells(*sizes, ',', cells);
  for (std::string_view cell : cells) {
    if (cell.ends_with('L')) cell.remove_suffix(1);
    if (cell.empty()) continue;
    const auto size = parse_count(cell);
    if (!size) throw damaged();
    shape.push_back(*size);
  }
  const bool column_major = field(header, "'fortran_order':", 'T', 'e').has_value();
  return std::make_unique<RawArray>(std::move(stream),
                                    magic.size() + length_type.size + header.size(), element, shape,
                                    column_major);
}

}  // namespace psgd
