// Your own equations F_i(x) = y_i for psgd_mpi: derive from psgd::Model, and end the file with
// PSGD_PLUGIN(YourModel). Indices count from 0. It needs C++17 and Eigen.
#pragma once

#include <psgd/plugin.h>

#include <Eigen/Core>
#include <algorithm>
#include <cstdio>
#include <limits>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace psgd {

using Index = Eigen::Index;
using Input = Eigen::Map<const Eigen::VectorXd>;
using Output = Eigen::Map<Eigen::VectorXd>;

/// Throw it where the model is not defined. The step is shortened, or skipped and counted.
struct CannotEvaluate {};

/// The job's [problem.options], and which equations this rank is asked for.
class Context {
 public:
  explicit Context(const psgd_setup& setup)
      : setup_(setup), is_read_(std::make_shared<std::vector<bool>>(setup.option_count)) {}

  /// Load data only for these equations. The server owns none.
  [[nodiscard]] bool owns(Index i) const { return i % setup_.shards == setup_.shard; }
  [[nodiscard]] Index shard() const { return setup_.shard; }
  [[nodiscard]] Index shards() const { return setup_.shards; }

  [[nodiscard]] bool has(const std::string& name) const { return look_up(name) != nullptr; }
  [[nodiscard]] std::string text(const std::string& name) const { return find(name).text; }
  /// A file named relative to the job. A resumed run notices if its content has changed.
  [[nodiscard]] std::string path(const std::string& name) const { return find(name).path; }
  [[nodiscard]] Eigen::VectorXd numbers(const std::string& name) const {
    return Input(find(name).numbers, find(name).count);
  }
  [[nodiscard]] double number(const std::string& name, double fallback) const {
    return has(name) ? number(name) : fallback;
  }
  [[nodiscard]] double number(const std::string& name) const {
    if (find(name).count != 1)
      throw std::invalid_argument("problem.options." + name + " must be one number");
    return find(name).numbers[0];
  }

  /// Whether the k-th option was asked for, through this object or a copy.
  [[nodiscard]] bool is_read(Index k) const { return (*is_read_)[k]; }

 private:
  [[nodiscard]] const psgd_option* look_up(const std::string& name) const {
    const psgd_option* option = psgd_find(&setup_, name.c_str());
    if (option != nullptr) (*is_read_)[option - setup_.options] = true;
    return option;
  }
  [[nodiscard]] const psgd_option& find(const std::string& name) const {
    const psgd_option* option = look_up(name);
    if (option == nullptr)
      throw std::invalid_argument("problem.options." + name + " is missing; add it to the job");
    return *option;
  }

  const psgd_setup& setup_;
  std::shared_ptr<std::vector<bool>> is_read_;
};

/// Your model's constructor takes a `const Context&` and sets at least `equations` and `unknowns`.
/// Any exception but CannotEvaluate ends the run with its message.
class Model {
 public:
  virtual ~Model() = default;

  Index equations = 0;
  Index unknowns = 0;
  Index values = 1;          ///< of one equation
  std::vector<Index> shape;  ///< {rows, columns}, if x is an image
  double eta = 0;            ///< the tangential cone constant
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();

  /// y = y_i
  virtual void data(Index i, Output y) = 0;
  /// out = F_i(x)
  virtual void forward(Index i, Input x, Output out) = 0;
  /// out += F_i'(x)* w. Without it, finite differences serve for up to 1000 unknowns an equation.
  virtual void add_adjoint(Index /*i*/, Input /*x*/, Input /*w*/, Output /*out*/) {}

  /// If equations differ in their number of values.
  virtual Index values_in(Index /*i*/) { return values; }
  /// The norm of the noise in y_i.
  virtual std::optional<double> delta(Index /*i*/) { return std::nullopt; }
  /// x holds zeros.
  virtual void start(Output /*x*/) {}
  /// For a bound on each unknown. Both hold the common one.
  virtual void bounds_of_each(Output /*lowest*/, Output /*highest*/) {}
  /// The ranges {begin, end} of x that equation i depends on; none for all. Only those are then
  /// sent to the worker, and up to date in `forward` and `add_adjoint`.
  virtual std::vector<std::pair<Index, Index>> touched(Index /*i*/) { return {}; }
};

namespace detail {

struct Instance {
  Context context;
  std::unique_ptr<Model> model;
  char* message = nullptr;
  std::vector<int64_t> ranges;
};

/// No exception may cross the C interface.
template <class Action>
int guarded(void* handle, Action&& action) {
  Instance& instance = *static_cast<Instance*>(handle);
  try {
    action(instance.model);
    return PSGD_OK;
  } catch (const CannotEvaluate&) {
    return PSGD_CANNOT_EVALUATE;
  } catch (const std::exception& failure) {
    static_cast<void>(std::snprintf(instance.message, PSGD_MESSAGE_SIZE, "%s", failure.what()));
  } catch (...) {
    static_cast<void>(std::snprintf(instance.message, PSGD_MESSAGE_SIZE,
                                    "an exception that is no std::exception"));
  }
  return PSGD_FAILED;
}

template <class Own>
int open(const psgd_setup* setup, psgd_sizes* sizes, void** handle) {
  *handle = new Instance{Context(*setup), nullptr, setup->message, {}};
  return guarded(*handle, [&](std::unique_ptr<Model>& model) {
    model = std::make_unique<Own>(Context(static_cast<Instance*>(*handle)->context));
    const bool no_adjoint =
        std::is_same_v<decltype(&Own::add_adjoint), decltype(&Model::add_adjoint)>;
    *sizes = {model->equations,   model->unknowns, model->values, {},
              no_adjoint ? 1 : 0, model->eta,      model->lower,  model->upper};
    if (model->shape.size() > 3) throw std::invalid_argument("shape has more than three axes");
    std::copy(model->shape.begin(), model->shape.end(), sizes->shape);
  });
}

inline int touched(void* handle, int64_t i, const int64_t** ranges, int64_t* count) {
  return guarded(handle, [&](auto& model) {
    std::vector<int64_t>& flat = static_cast<Instance*>(handle)->ranges;
    flat.clear();
    for (const auto& range : model->touched(i))
      flat.insert(flat.end(), {range.first, range.second});
    *ranges = flat.data();
    *count = static_cast<int64_t>(flat.size() / 2);
  });
}

}  // namespace detail
}  // namespace psgd

// clang-format off
#define PSGD_PLUGIN(Own)                                                                           \
  extern "C" {                                                                                     \
  int psgd_version(void) { return PSGD_INTERFACE_VERSION; }                                        \
  int psgd_open(const psgd_setup* setup, psgd_sizes* sizes, void** model) {                        \
    return psgd::detail::open<Own>(setup, sizes, model);                                           \
  }                                                                                                \
  int psgd_data(void* model, int64_t i, double* y) {                                               \
    return psgd::detail::guarded(model, [&](auto& m) { m->data(i, {y, m->values_in(i)}); });       \
  }                                                                                                \
  int psgd_forward(void* model, int64_t i, const double* x, double* out) {                         \
    return psgd::detail::guarded(model, [&](auto& m) {                                             \
      m->forward(i, {x, m->unknowns}, {out, m->values_in(i)});                                     \
    });                                                                                            \
  }                                                                                                \
  int psgd_add_adjoint(void* model, int64_t i, const double* x, const double* w, double* out) {    \
    return psgd::detail::guarded(model, [&](auto& m) {                                             \
      m->add_adjoint(i, {x, m->unknowns}, {w, m->values_in(i)}, {out, m->unknowns});               \
    });                                                                                            \
  }                                                                                                \
  int psgd_values(void* model, int64_t i, int64_t* count) {                                        \
    return psgd::detail::guarded(model, [&](auto& m) { *count = m->values_in(i); });               \
  }                                                                                                \
  int psgd_delta(void* model, int64_t i, double* delta) {                                          \
    return psgd::detail::guarded(model, [&](auto& m) { *delta = m->delta(i).value_or(-1); });      \
  }                                                                                                \
  int psgd_start(void* model, double* x) {                                                         \
    return psgd::detail::guarded(model, [&](auto& m) { m->start({x, m->unknowns}); });             \
  }                                                                                                \
  int psgd_bounds(void* model, double* lower, double* upper) {                                     \
    return psgd::detail::guarded(model, [&](auto& m) {                                             \
      m->bounds_of_each({lower, m->unknowns}, {upper, m->unknowns});                               \
    });                                                                                            \
  }                                                                                                \
  int psgd_is_read(void* model, int64_t k) {                                                       \
    return static_cast<psgd::detail::Instance*>(model)->context.is_read(k) ? 1 : 0;                \
  }                                                                                                \
  int psgd_touched(void* model, int64_t i, const int64_t** ranges, int64_t* count) {               \
    return psgd::detail::touched(model, i, ranges, count);                                         \
  }                                                                                                \
  void psgd_close(void* model) { delete static_cast<psgd::detail::Instance*>(model); }             \
  }
// clang-format on
