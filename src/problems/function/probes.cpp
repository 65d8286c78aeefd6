#include "function/probes.hpp"

#include <cmath>

#include "numerics/kernels.hpp"
#include "problem/derivative_check.hpp"

namespace psgd {
namespace {

struct Sample {
  std::vector<double> values;
  Precision precision;

  /// The part of their size that no order of the arithmetic changes.
  [[nodiscard]] double resolution() const { return precision == Precision::f32 ? 1e-4 : 1e-9; }
};

/// None if the model fails on these equations, or at x. Neither is what the user asked of it.
std::optional<Sample> sample_of(const FunctionShard& shard, std::span<const std::size_t> ids,
                                std::span<const double> x) try {
  const auto rows = shard.bind(ids);
  if (!rows) return std::nullopt;
  Sample sample{std::vector<double>(ids.size() * shard.width), Precision::f64};
  sample.precision = rows->forward(x, sample.values);
  if (!std::isfinite(squared_norm(view_of(sample.values)))) return std::nullopt;
  return sample;
} catch (const Error& error) {
  if (error.code == ExitCode::stopped_early) throw;
  return std::nullopt;
}

std::vector<std::size_t> spread_over(std::size_t equations, std::size_t most) {
  std::vector<std::size_t> ids(std::min(equations, most));
  for (std::size_t k = 0; k < ids.size(); ++k) ids[k] = k * equations / ids.size();
  return ids;
}

}  // namespace

// The part has another first, another last, and other neighbours.
bool is_separable_at(const FunctionShard& shard, Share share, std::span<const double> x) {
  const std::size_t equations = shard.description.equations;
  if (share.size(equations) == 0) return true;
  std::vector<std::size_t> ids(share.size(equations));
  for (std::size_t i = 0; i < ids.size(); ++i) ids[i] = share.item(i);
  if (ids.size() < 5) ids = spread_over(equations, 5);
  std::vector<std::size_t> some;
  for (std::size_t i = 1; i + 1 < ids.size(); i += 2) some.push_back(ids[i]);
  const auto part = some.empty() ? std::nullopt : sample_of(shard, some, x);
  const auto whole = part ? sample_of(shard, ids, x) : std::nullopt;
  if (!whole) return false;
  const std::size_t width = shard.width;
  double distance = 0;
  for (std::size_t k = 0; k < some.size(); ++k) {
    distance +=
        squared_distance(view_of(part->values)[{k * width, (k + 1) * width}],
                         view_of(whole->values)[{(2 * k + 1) * width, (2 * k + 2) * width}]);
  }
  return std::sqrt(distance) <= part->resolution() * std::sqrt(squared_norm(view_of(part->values)));
}

std::vector<InputPart> signature_at(const FunctionShard& shard, std::span<const double> x) {
  const std::size_t equations = shard.description.equations;
  auto sample = sample_of(shard, spread_over(equations, 6), x);
  if (!sample) sample = sample_of(shard, spread_over(equations, equations), x);
  std::vector<InputPart> parts{{.level = shard.functions.digest()}};
  if (!sample) return parts;
  const Random random(0, Purpose::probe);
  double sum = 0;
  for (std::size_t k = 0; k < sample->values.size(); ++k)
    sum += random.normal(k) * sample->values[k];
  int exponent = 0;
  parts.push_back({.level = std::round(std::frexp(sum, &exponent) / sample->resolution())});
  parts.push_back({.level = static_cast<double>(exponent)});
  return parts;
}

std::optional<std::string> derivative_fault(const Problem& problem, Collective& collective) {
  // A model with a solver inside has fewer digits than `check` asks for, and a mistake has none.
  constexpr double tolerance = 1e-2;
  std::string own;
  try {
    const auto evaluator = problem.shard->evaluator();
    const Vector x = probe_point(problem);
    for (const std::size_t i : spread_over(problem.shard->size(), 4)) {
      if (own.empty()) own = adjoint_fault(*evaluator, i, x, tolerance).value_or("");
    }
  } catch (const NotFinite&) {
    // The model need not be defined there.
  }
  for (const std::string& fault : collective.gather_bytes(own)) {
    if (!fault.empty()) return fault;
  }
  return std::nullopt;
}

}  // namespace psgd
