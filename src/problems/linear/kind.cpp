#include "linear/kind.hpp"

#include <cmath>

#include "arrays/formats.hpp"
#include "base/text.hpp"
#include "function/kind.hpp"
#include "linear/linear.hpp"
#include "linear/own_rows.hpp"

namespace psgd {
namespace {

std::vector<Option> linear_options() {
  using namespace form;
  using namespace limits;
  // clang-format off
  return {
    {"problem.matrix", file | function, {}, any, "(required)", "The matrix, dense or sparse; from Python also a `LinearOperator`."},
    {"problem.rhs", file, {}, any, "(required without `[simulate]`)", "The right-hand side, as a row or a column."},
    {"problem.block", integer, {}, dimension, "1", "Rows an equation."},
    {"problem.shape", integer | list, {}, dimension, "(a vector)", "The unknown as an image, `[rows, columns]`, for a prior and for pictures."},
    {"problem.order", 0, {"rows", "columns"}, any, "(rows)", "How a vector of unknowns fills `shape`: by rows as in NumPy, or by columns as in MATLAB, Julia and R."},
  };
  // clang-format on
}

struct LinearOptions : KindOptions {
  explicit LinearOptions(Choices& choices)
      : KindOptions(choices, Precision::f64),
        matrix(choices.job.required_source("problem.matrix", "the file of the matrix")),
        rhs(data_source("problem.rhs", "the file of the right-hand side")),
        block(*choices.job.count("problem.block")),
        order(choices.job.text("problem.order")) {
    for (const double size : choices.job.numbers("problem.shape"))
      shape.push_back(static_cast<std::size_t>(size));
  }

  Source matrix;
  std::optional<Source> rhs;  ///< none under `[simulate]`
  std::size_t block;
  std::optional<std::string> order;
  Shape shape;  ///< empty for a vector
};

class LinearDraft final : public DraftOf<LinearShard> {
 public:
  using DraftOf::DraftOf;

  void set_data(std::size_t i, std::span<const double> y) override {
    for (std::size_t k = 0; k < y.size(); ++k) shard.terms[i * shard.block + k].rhs = y[k];
  }
};

Defaults defaults_for(const Description& description, double entries, std::size_t workers) {
  Defaults defaults{.method = "", .matrix_entries = entries, .average_power = 2};
  const auto equations = static_cast<double>(description.equations);
  const double step_cost = 8 + entries / equations;
  // A batch should cost much more than sending the iterate, but long runs on one shard bias the
  // average, and make workers repeat each other's work.
  double steps =
      std::min(131072.0, (2e5 + 16 * static_cast<double>(description.unknowns)) / step_cost);
  if (workers > 1) steps = std::min(steps, std::max(8.0, equations / static_cast<double>(workers)));
  defaults.local_steps = static_cast<std::size_t>(std::clamp(steps, 1.0, equations));
  defaults.epochs = std::clamp(std::round(1e11 / (step_cost * equations)), 2000.0, 200000.0);
  return defaults;
}

/// Rows × columns.
Shape shape_of_matrix(const std::string& label, const Shape& given) {
  Shape shape = given;
  shape.resize(std::max<std::size_t>(2, shape.size()), 1);
  if (shape.size() != 2 || element_count(shape) == 0) {
    throw input_error("{}: has the shape {}, but a matrix needs rows and columns", label,
                      format_shape(given));
  }
  return shape;
}

Description describe(const LinearOptions& options, const Shape& matrix) {
  Description description{.equations = ceil_div(matrix[0], options.block),
                          .precision = options.precision,
                          .fills_by_columns = options.order == "columns"};
  if (!options.shape.empty() && (options.shape.size() > 3 ||
                                 claimed_count(options.shape) != static_cast<double>(matrix[1]))) {
    throw options.error_at(
        "problem.shape",
        fmt::format("give up to three sizes whose product is {}, the matrix's columns", matrix[1]));
  }
  description.set_shape(options.shape.empty() ? Shape{matrix[1]} : options.shape);
  if (matrix[1] > 16384) description.block_size = 16;
  return description;
}

std::unique_ptr<Draft> load(Choices& choices, Collective& collective) {
  const LinearOptions options(choices);
  if (const Functions* functions = options.matrix.functions()) {
    for (const char* key : {"problem.block", "problem.order"}) {
      if (choices.job.given(key))
        throw options.error_at(
            key, "an operator takes x as it is, and all its rows at once; remove this key");
    }
    const Shape shape = shape_of_matrix(options.matrix.label(), functions->matrix);
    return load_operator(options.matrix, options.rhs, describe(options, shape), choices.job,
                         collective);
  }
  const Share share = collective.share;
  const auto matrix = open_array(options.matrix);
  const Shape shape = shape_of_matrix(matrix->label, matrix->shape);
  const auto workers = static_cast<double>(share.count);
  const double entries = matrix->stored_entries().value_or(claimed_count(shape));
  const bool sparse = entries < claimed_count(shape) / 2;
  require_memory(
      {.once = static_cast<double>(shape[0]) * 8 + static_cast<double>(shape[1]) * 24,
       .each_worker = (entries * (sparse ? 28 : 8) + static_cast<double>(shape[0]) * 40) / workers},
      fmt::format("{}, of shape {} with {:.0f} entries,", matrix->label, format_shape(shape),
                  entries));
  const Description description = describe(options, shape);

  const OwnRows own(share, options.block, shape[0], description);
  std::vector<double> rhs(own.count);
  if (options.rhs && !share.is_server()) {
    const std::vector<double> all = read_list(*options.rhs, shape[0], "row of " + matrix->label);
    for (std::size_t row = 0; row < own.count; ++row) rhs[row] = all[own.global(row)];
  }
  RowMatrix rows =
      (sparse ? read_sparse : read_dense)(*matrix, own, {options.precision, shape[1], sparse});
  const double stored = collective.sum(static_cast<double>(rows.entries()));
  auto draft = std::make_unique<LinearDraft>(
      std::make_shared<LinearShard>(description, std::move(rows), rhs, options.block, share));
  draft->problem.structure.is_linear = true;
  draft->problem.defaults = defaults_for(description, stored, share.count);
  if (options.shape.size() > 1 && !options.order && format_of(options.matrix) == Format::matlab) {
    draft->problem.warnings.emplace_back(
        R"(x fills problem.shape by rows, but MATLAB's operators act on columns; if the picture is transposed or scrambled, set problem.order = "columns")");
  }
  return draft;
}

std::vector<InputPart> parts_read(const Job& job, const std::string& key) {
  const Source source = *job.source(key);
  return source.functions() != nullptr ? signature_of_operator(source) : std::vector<InputPart>{};
}

}  // namespace

Kind linear_kind() {
  return {.name = "linear",
          .options = linear_options(),
          .defaults = "double precision.",
          .estimates_noise = true,
          .load = load,
          .parts_read = parts_read};
}

}  // namespace psgd
