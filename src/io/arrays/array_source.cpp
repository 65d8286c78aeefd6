#include "arrays/array_source.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace psgd {

ArraySource::ArraySource(std::string name, Shape array_shape)
    : label(std::move(name)), shape(std::move(array_shape)) {
  const bool overflows =
      claimed_count(shape) > 1e18 ||
      std::ranges::any_of(shape, [](std::size_t size) { return size > std::size_t{1} << 59U; });
  if (overflows)
    throw input_error(
        "{}: its header claims the shape {}, more than any memory holds; the file is damaged",
        label, format_shape(shape));
}

bool ArraySource::is_vector() const {
  return std::ranges::count_if(shape, [](std::size_t size) { return size > 1; }) <= 1;
}

Vector ArraySource::read(const Box& box, Precision precision) {
  const Shape part = shape_of(box);
  require_memory(claimed_count(part) * static_cast<double>(bytes_of(precision)),
                 fmt::format("{}, of shape {},", label, format_shape(shape)));
  Vector values = Vector::uninitialized(precision, element_count(part));
  if (!values.empty()) fill_box(box, values);
  return values;
}

Vector ArraySource::read_rows(Range rows, Precision precision) {
  Box box = whole_box(shape);
  if (!box.empty()) box[0] = rows;
  return read(box, precision);
}

Error ArraySource::not_finite_at(std::size_t flat_index) const {
  Shape index(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; flat_index /= shape[axis])
    index[axis] = flat_index % shape[axis];
  return input_error("{}: the value at index [{}] (from 0) is not finite; correct it", label,
                     fmt::join(index, ", "));
}

Vector ArraySource::read_finite(Precision precision) {
  Vector values = read_all(precision);
  values.view().visit([&](auto all) {
    const auto bad = std::ranges::find_if(all, [](auto value) { return !std::isfinite(value); });
    if (bad != all.end()) throw not_finite_at(bad - all.begin());
  });
  return values;
}

void ArraySource::for_each_entry_in(Range rows, const EntryAction& action) {
  if (element_count(shape) == 0) return;
  const std::size_t width = shape.empty() ? 1 : element_count(shape) / shape[0];
  const std::size_t piece = std::max<std::size_t>(1, (1U << 19U) / width);
  for (std::size_t first = rows.begin; first < rows.end; first += piece) {
    const std::size_t end = std::min(rows.end, first + piece);
    const Vector values = read_rows({first, end}, Precision::f64);
    const double* value = values.as<double>().data();
    for (std::size_t row = first; row < end; ++row) {
      for (std::size_t column = 0; column < width; ++column, ++value) {
        if (!std::isfinite(*value)) throw not_finite_at(row * width + column);
        if (*value != 0) action(row, column, *value);
      }
    }
  }
}

std::string_view misreading_hint(const Shape& shape, std::size_t count) {
  if (shape == Shape{count + 1}) return "; if its first line is a name, set problem.header = true";
  if (shape == Shape{count, 2})
    return R"(; if it has decimal commas, set problem.decimal = "comma")";
  return "";
}

std::vector<double> read_list(const Source& source, std::size_t count, std::string_view what) {
  const auto array = open_array(source);
  if (!array->is_vector() || element_count(array->shape) != count) {
    throw input_error(
        "{}: has the shape {}, but must be a row or a column of {} values, one for each {}{}",
        array->label, format_shape(array->shape), count, what,
        source.input ? "" : misreading_hint(array->shape, count));
  }
  return to_doubles(array->read_finite(Precision::f64));
}

}  // namespace psgd
