#include "arrays.hpp"

#include <pybind11/stl.h>

namespace psgd {

MemoryArray memory_array(py::handle array) {
  const py::dict description = array.attr("__array_interface__");
  const auto type = description["typestr"].cast<std::string>();
  const py::tuple data = description["data"];
  return {.shape = description["shape"].cast<Shape>(),
          .first = static_cast<const char*>(PyLong_AsVoidPtr(data[0].ptr())),
          .element = {type[1] == 'b' ? 'u' : type[1], array.attr("itemsize").cast<std::size_t>(),
                      type[0] == '>'},
          .strides = array.attr("strides").cast<std::vector<std::ptrdiff_t>>()};
}

Input data_input(py::handle value) {
  if (py::isinstance<py::list>(value)) {
    MemoryTable table;
    for (const py::handle column : value) {
      table.push_back({column.attr("name").cast<std::string>(), memory_array(column.attr("values")),
                       column.attr("words").cast<std::optional<std::vector<std::string>>>(),
                       column.attr("is_categorical").cast<bool>()});
    }
    return table;
  }
  if (!py::isinstance<py::tuple>(value)) return memory_array(value);
  using enum MemorySparse::Layout;
  const auto format = value.attr("format").cast<std::string>();
  return MemorySparse{value.attr("shape").cast<Shape>(),
                      format == "csr"   ? by_rows
                      : format == "csc" ? by_columns
                                        : by_entries,
                      memory_array(value.attr("outer")), memory_array(value.attr("inner")),
                      memory_array(value.attr("values"))};
}

void define_numbers(py::module_& module) {
  py::class_<Numbers>(module, "Numbers", py::buffer_protocol()).def_buffer([](Numbers& numbers) {
    const View values = numbers.payload.values;
    const auto size = static_cast<py::ssize_t>(bytes_of(values.precision));
    const std::vector<py::ssize_t> shape(numbers.shape.begin(), numbers.shape.end());
    std::vector<py::ssize_t> strides(shape.size(), size);
    for (std::size_t axis = shape.size(); axis-- > 1;)
      strides[axis - 1] = strides[axis] * shape[axis];
    // The run is over, so they are the user's to change.
    return py::buffer_info(const_cast<std::byte*>(values.bytes), size,
                           values.precision == Precision::f32 ? "f" : "d", std::ssize(shape), shape,
                           strides);
  });
}

}  // namespace psgd
