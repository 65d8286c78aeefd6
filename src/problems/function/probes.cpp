#include "function/probes.hpp"

#include <cfloat>
#include <cmath>

#include "function/linearisation.hpp"
#include "numerics/statistics.hpp"
#include "problem/derivative.hpp"
#include "problem/derivative_check.hpp"

namespace psgd {
namespace {

struct Sample {
  std::vector<double> values;
  Precision precision = Precision::f64;

  /// The part of their size that no order of the arithmetic changes.
  [[nodiscard]] double resolution() const { return precision == Precision::f32 ? 1e-4 : 1e-9; }
};

/// None if the model fails on these equations, or at x. Neither is what the user asked of it.
std::optional<Sample> sample_of(const FunctionShard& shard, std::span<const std::size_t> ids,
                                const std::function<Sample(FunctionRows&)>& take) try {
  const auto rows = shard.bind(ids);
  if (!rows) return std::nullopt;
  Sample sample = take(*rows);
  if (!std::isfinite(squared_norm(view_of(sample.values)))) return std::nullopt;
  return sample;
} catch (const NotFinite&) {
  return std::nullopt;
} catch (const Error& error) {
  if (error.code == ExitCode::stopped_early) throw;
  return std::nullopt;
}

std::optional<Sample> values_of(const FunctionShard& shard, std::span<const std::size_t> ids,
                                std::span<const double> x) {
  return sample_of(shard, ids, [&](FunctionRows& rows) {
    Sample sample{std::vector<double>(ids.size() * shard.width)};
    sample.precision = rows.forward(x, sample.values);
    return sample;
  });
}

std::vector<std::size_t> spread_over(std::size_t equations, std::size_t most) {
  std::vector<std::size_t> ids(std::min(equations, most));
  for (std::size_t k = 0; k < ids.size(); ++k) ids[k] = k * equations / ids.size();
  return ids;
}

void add_rounded_sum(const std::optional<Sample>& sample, std::vector<InputPart>& parts) {
  if (!sample) return;
  const double sum =
      dot(view_of(sample->values), random_vector(Precision::f64, sample->values.size(), 0));
  int exponent = 0;
  parts.push_back({.level = std::round(std::frexp(sum, &exponent) / sample->resolution())});
  parts.push_back({.level = static_cast<double>(exponent)});
}

/// All of a shard's equations as one.
class Joined final : public Shard {
 public:
  explicit Joined(const Shard& own) : Shard(own.description), own_(own) {}

  [[nodiscard]] std::size_t size() const override { return 1; }
  [[nodiscard]] std::size_t id(std::size_t /*i*/) const override { return 0; }
  [[nodiscard]] std::size_t values_in(std::size_t /*i*/) const override { return own_.values(); }
  void data(std::size_t /*i*/, std::span<double> out) const override { std::ranges::fill(out, 0); }
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override {
    return std::make_unique<AtOnce>(*this);
  }

 private:
  class AtOnce final : public Evaluator {
   public:
    explicit AtOnce(const Joined& joined) : Evaluator(joined), inner_(joined.own_.evaluator()) {}

    bool forward(std::size_t /*i*/, View x, std::span<double> out) override {
      return !inner_->forward_all(x, [&](std::size_t i, std::span<const double> values) {
        std::ranges::copy(values, &out[i * values.size()]);
      });
    }
    bool add_adjoint(std::size_t /*i*/, View x, std::span<const double> w,
                     MutableView out) override {
      inner_->add_all_adjoints(x, w, out);
      return true;
    }

   private:
    std::unique_ptr<Evaluator> inner_;
  };

  const Shard& own_;
};

}  // namespace

std::optional<bool> keeps_value_apart(const FunctionShard& shard, std::span<const std::size_t> ids,
                                      std::span<const double> x, std::span<const double> values,
                                      std::uint64_t draw) {
  const std::size_t equations = shard.description.equations;
  const Random random(draw, Purpose::probe, ids.front());
  const std::size_t own = random.index(0, ids.size());
  const std::size_t stranger = (ids[own] + 1 + random.index(1, equations - 1)) % equations;
  const auto pair =
      values_of(shard, std::array{std::min(ids[own], stranger), std::max(ids[own], stranger)}, x);
  if (!pair) return std::nullopt;
  const std::size_t width = shard.width;
  const double distance = std::sqrt(
      squared_distance(
          view_of(std::span(pair->values).subspan(stranger < ids[own] ? width : 0, width)),
          view_of(values.subspan(own * width, width))) /
      static_cast<double>(width));
  // A large offset must not hide what happens on top of it.
  const auto [least, most] = std::ranges::minmax(values);
  const double rounding = 64 * (pair->precision == Precision::f32 ? FLT_EPSILON : DBL_EPSILON);
  return !(distance > pair->resolution() * (most - least) + rounding * root_mean_square(values));
}

bool is_separable_at(const FunctionShard& shard, Share share, std::span<const double> x) {
  const std::vector<std::size_t> ids = shard.ids_of(share);
  if (ids.empty()) return true;
  const auto all = shard.description.equations > 2 ? values_of(shard, ids, x) : std::nullopt;
  return all && std::ranges::all_of(std::array{0U, 1U, 2U}, [&](unsigned draw) {
           return keeps_value_apart(shard, ids, x, all->values, draw).value_or(false);
         });
}

std::vector<InputPart> signature_at(const FunctionShard& shard, std::span<const double> x) {
  const std::vector<std::size_t> ids = shard.ids_of({});
  std::vector<InputPart> parts{{.level = shard.functions.digest()}};
  const auto values = values_of(shard, ids, x);
  add_rounded_sum(values, parts);
  if (!values || shard.derivative == FunctionShard::Derivative::differences) return parts;
  const auto pull_back = [&](FunctionRows& rows) {
    Sample sample{std::vector<double>(x.size()), values->precision};
    const std::vector<double> w =
        to_doubles(random_vector(Precision::f64, values->values.size(), 1));
    Linearisation(shard, rows, 0, ids.size()).add_adjoint(view_of(x), 0, w, view_of(sample.values));
    return sample;
  };
  add_rounded_sum(sample_of(shard, ids, pull_back), parts);
  return parts;
}

std::vector<InputPart> short_signature_at(const FunctionShard& shard, std::span<const double> x) {
  const auto sample = values_of(shard, spread_over(shard.description.equations, 6), x);
  if (!sample) return signature_at(shard, x);
  std::vector<InputPart> parts{{.level = shard.functions.digest()},
                               {.level = static_cast<double>(shard.derivative)}};
  add_rounded_sum(sample, parts);
  return parts;
}

std::optional<std::string> derivative_fault(const Problem& problem, Collective& collective) {
  // A model with a solver inside has fewer digits than `check` asks for, and a mistake has none.
  constexpr double tolerance = 1e-2;
  std::string own;
  try {
    const Joined joined(*problem.shard);
    if (problem.shard->size() > 0)
      own = adjoint_fault(*joined.evaluator(), 0, probe_point(problem), tolerance).value_or("");
  } catch (const NotFinite&) {
    // The model need not be defined there.
  }
  for (const std::string& fault : collective.gather_bytes(own)) {
    if (!fault.empty()) return fault;
  }
  return std::nullopt;
}

}  // namespace psgd
