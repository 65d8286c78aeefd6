#include "options/inputs.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace psgd {

std::string placeholder_of(const Input& input) {
  if (const auto* array = std::get_if<MemoryArray>(&input))
    return fmt::format("(an array of {})", format_shape(array->shape));
  if (const auto* matrix = std::get_if<MemorySparse>(&input))
    return fmt::format("(a sparse matrix of {})", format_shape(matrix->shape));
  if (const auto* table = std::get_if<MemoryTable>(&input))
    return fmt::format("(a table of {})", counted(table->size(), "column"));
  const Shape& matrix = std::get<Functions>(input).matrix;
  return matrix.empty() ? "(a function)" : fmt::format("(an operator of {})", format_shape(matrix));
}

}  // namespace psgd
