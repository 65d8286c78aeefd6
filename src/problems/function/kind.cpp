#include "function/kind.hpp"

#include "arrays/array_source.hpp"
#include "base/text.hpp"
#include "function/probes.hpp"
#include "kind/unknowns.hpp"
#include "problem/derivative.hpp"
#include "problem/derivative_check.hpp"
#include "problem/differences.hpp"

namespace psgd {
namespace {

using enum FunctionShard::Derivative;

constexpr const char* model_key = "problem.model";

std::vector<Option> function_options() {
  using namespace form;
  // clang-format off
  return {
    {model_key, function, {}, limits::any, "(required)", "A `psgd.Model`; see [Python](python.md#your-own-equations)."},
    {"problem.data", file, {}, limits::any, "(required)", "What the model is to give, with an equation in each row."},
  };
  // clang-format on
}

class FunctionDraft final : public DraftOf<FunctionShard> {
 public:
  using DraftOf::DraftOf;

  void set_data(std::size_t i, std::span<const double> y) override {
    std::ranges::copy(y, &shard.y[i * shard.width]);
  }

  void tune(std::optional<PriorTraits> /*prior*/, Collective& collective) override {
    if (!shard.is_linear()) require_finite_start();
    if (shard.derivative == differences) return;
    if (const auto fault = derivative_fault(problem, collective)) {
      problem.doubt = fmt::format("the derivative of {} is wrong: {}; correct it, or leave it out",
                                  shard.source.label(), *fault);
    }
  }

 private:
  void require_finite_start() const try {
    shard.evaluator()->sweep(problem.start(), {});
  } catch (const NotFinite& failure) {
    throw input_error(
        "{}: its value in row {} (from 0) is infinite or not a number at problem.start; choose "
        "another start, or correct the model",
        shard.source.label(), shard.id(failure.equation));
  }
};

std::unique_ptr<Draft> draft_of(const std::shared_ptr<FunctionShard>& shard, Share share,
                                const std::vector<double>& data) {
  if (shard->derivative == differences &&
      shard->description.unknowns > Differences::most_unknowns) {
    throw input_error(
        "{}: it has no adjoint, and {} unknowns, more than the {} that finite differences serve; "
        "give it one",
        shard->source.label(), shard->description.unknowns, Differences::most_unknowns);
  }
  shard->take(shard->is_separable ? share : Share{share.index == 0 ? 0U : 1U, 1});
  auto draft = std::make_unique<FunctionDraft>(shard);
  for (std::size_t i = 0; i < shard->size() && !data.empty(); ++i)
    draft->set_data(i, std::span(data).subspan(shard->id(i) * shard->width, shard->width));
  draft->problem.defaults = {
      .method = "", .works_at_once = true, .average_power = 2, .epochs = 20000};
  if (share.count > 1 && !shard->is_separable) {
    draft->problem.notes.push_back(fmt::format("{} {}, so one worker has them, and the others wait",
                                               shard->source.label(), Functions::not_separable));
  }
  return draft;
}

Shape shape_of_start(const Job& job) {
  job.require("problem.start", "a first guess for each unknown");
  const auto source = job.source("problem.start");
  Shape shape = source ? open_array(*source)->shape : Shape{job.list("problem.start").size()};
  if (shape.empty()) shape = {1};
  if (shape.size() > 3 || element_count(shape) == 0)
    throw job.error_at(
        "problem.start",
        fmt::format("it has the shape {}; give at least one number, and at most three axes",
                    format_shape(shape)));
  return shape;
}

std::unique_ptr<ArraySource> open_data(const Job& job) {
  auto data =
      open_array(job.required_source("problem.data", "the values that the model is to give"));
  if (data->shape.empty() || element_count(data->shape) == 0)
    throw input_error("{}: it has no rows; give a value for each point", data->label);
  return data;
}

/// With no equations yet.
std::shared_ptr<FunctionShard> shard_for(const Job& job, const Shape& data, Precision precision) {
  job.require(model_key, "a psgd.Model; this kind runs only from Python");
  if (!job.values().at(model_key).input)
    throw job.error_at(model_key, "this kind runs only from Python; write a plugin instead");
  Description description{.equations = data[0], .precision = precision};
  description.set_shape(shape_of_start(job));
  return std::make_shared<FunctionShard>(description, *job.source(model_key), data);
}

/// For what must be known before the run has its bounds and its start.
std::vector<double> point_near_start(const Job& job, const Shape& data) {
  const auto shard = shard_for(job, data, Precision::f64);
  Choices choices(job);
  choose_bounds(choices, shard->description);
  Problem problem{.shard = shard};
  choose_start(job, problem);
  return to_doubles(probe_point(problem));
}

std::unique_ptr<Draft> load(Choices& choices, Collective& collective) {
  const Job& job = choices.job;
  const KindOptions options(choices, Precision::f64);
  if (options.simulates)
    throw job.error_at("simulate.noise", "make the data with the model itself; remove [simulate]");
  const auto data = open_data(job);
  const std::vector<double> values = to_doubles(data->read_finite(Precision::f64));
  const auto shard = shard_for(job, data->shape, options.precision);
  const bool may_take_row_steps =
      job.given("method.name") || job.given("prior") || key_of_steps(job);
  if (collective.share.count > 1 || may_take_row_steps) {
    const bool own = is_separable_at(*shard, collective.share, point_near_start(job, data->shape));
    shard->is_separable = collective.max(own ? 0 : 1) == 0;
  }
  auto draft = draft_of(shard, collective.share, values);
  draft->problem.defaults.has_rough_derivative = shard->derivative != jacobian;
  return draft;
}

template <auto Signature>
std::vector<InputPart> parts_of_model(const Job& job, const std::string& key) {
  if (key != model_key) return {};
  const Shape data = open_data(job)->shape;
  return Signature(*shard_for(job, data, Precision::f64), point_near_start(job, data));
}

}  // namespace

Kind function_kind() {
  return {
      .name = "function",
      .options = function_options(),
      .defaults = "double precision. It runs from Python only, and `start` sets the shape of x.",
      .estimates_noise = true,
      .load = load,
      .parts_read = parts_of_model<signature_at>,
      .parts_compared = parts_of_model<short_signature_at>};
}

std::unique_ptr<Draft> load_operator(const Source& matrix, const std::optional<Source>& rhs,
                                     Description description, const Job& job,
                                     Collective& collective) {
  const Shape shape = matrix.functions()->matrix;
  const bool has_row_levels = job.given("noise.delta") && !job.number("noise.delta");
  description.equations = has_row_levels ? shape[0] : 1;
  description.block_size = description.unknowns;
  auto draft = draft_of(
      std::make_shared<FunctionShard>(description, matrix, Shape{shape[0]}), collective.share,
      rhs ? read_list(*rhs, shape[0], "row of " + matrix.label()) : std::vector<double>{});
  draft->problem.structure.is_linear = true;
  // Its cost is not known; it counts as a sparse matrix with ten entries in each row and column.
  draft->problem.defaults.matrix_entries = 10 * static_cast<double>(shape[0] + shape[1]);
  return draft;
}

std::vector<InputPart> signature_of_operator(const Source& matrix) {
  const Shape shape = matrix.functions()->matrix;
  Description description{.equations = 1};
  description.set_shape({shape[1]});
  return signature_at(FunctionShard(description, matrix, {shape[0]}),
                      to_doubles(random_vector(Precision::f64, shape[1], 0)));
}

}  // namespace psgd
