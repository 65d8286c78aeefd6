#include "plugin/plugin.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/array.hpp"
#include "numerics/kernels.hpp"

namespace psgd {
namespace {

constexpr std::size_t most_differences = 1000;

class PluginEvaluator final : public Evaluator {
 public:
  explicit PluginEvaluator(const PluginShard& own)
      : Evaluator(own), own_(own), library_(*own.library) {}

  bool forward(std::size_t i, View x, std::span<double> out) override {
    std::ranges::fill(out, 0);
    return library_.call(library_.forward, shard.id(i),
                         x.precision == Precision::f64 ? x.as<double>().data() : own_copy(i, x),
                         out.data());
  }

  bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) override {
    // Apart from `out`, in case the plugin assigns instead of adding, or gives up halfway.
    const Region region = own_.exact_region(i);
    if (gradient_.empty()) gradient_ = Vector(Precision::f64, x.size);
    for (const Range& range : region) fill(gradient_[range], 0);
    double* point = own_copy(i, x);
    const bool evaluated = library_.add_adjoint != nullptr
                               ? library_.call(library_.add_adjoint, shard.id(i), point, w.data(),
                                               gradient_.as<double>().data())
                               : differentiate(i, region, point, w);
    if (!evaluated) return false;
    out.visit([&]<class Real>(std::span<Real> sums) {
      for (const Range& range : region) {
        if (!std::isfinite(squared_norm(gradient_[range]))) throw NotFinite{i};
        for (std::size_t k = range.begin; k < range.end; ++k)
          sums[k] += static_cast<Real>(gradient_.as<double>()[k]);
      }
    });
    return true;
  }

 private:
  double* own_copy(std::size_t i, View x) {
    if (point_.empty()) point_ = Vector(Precision::f64, x.size);
    for (const Range& range : own_.exact_region(i)) copy(x[range], point_[range]);
    return point_.as<double>().data();
  }

  /// Central differences; one-sided where the other side is beyond a bound or the model.
  bool differentiate(std::size_t i, const Region& region, double* point,
                     std::span<const double> w) {
    const Bounds bounds = shard.description.bounds;
    std::vector<double> values(w.size());
    for (const Range& range : region) {
      for (std::size_t k = range.begin; k < range.end; ++k) {
        const double own = point[k];
        const auto sample = [&](double move) {
          for (const double at : {std::clamp(own + move, bounds.lower, bounds.upper), own}) {
            point[k] = at;
            if (forward(i, point_, values)) return std::pair(at, dot(view_of(values), view_of(w)));
          }
          return std::pair(own, 0.0);
        };
        const double width = 1e-5 * (own != 0 ? std::max(std::abs(own), 1e-4) : 1e-2);
        const auto [high, above] = sample(width);
        const auto [low, below] = sample(-width);
        point[k] = own;
        if (high == low) return false;
        gradient_.as<double>()[k] = (above - below) / (high - low);
      }
    }
    return true;
  }

  const PluginShard& own_;
  Library& library_;
  Vector point_;
  Vector gradient_;
};

}  // namespace

PluginShard::PluginShard(Description own, std::unique_ptr<Library> opened, Share share,
                         bool reads_data)
    : Shard(std::move(own)), library(std::move(opened)), share_(share) {
  const std::size_t all = description.equations;
  const std::size_t count =
      share.is_server() ? 0 : ceil_div(all - std::min(all, share.index), share.count);
  require_memory(24 * claimed_count(description.shape) +
                     claimed_count({count, 8}) * (2 + static_cast<double>(library->sizes.values)),
                 library->label);
  for (std::size_t i = 0; i < count; ++i) read_equation(i, reads_data);
}

void PluginShard::read_equation(std::size_t i, bool with_data) {
  std::int64_t count = library->sizes.values;
  if (library->values != nullptr) library->call(library->values, id(i), &count);
  if (count < 1)
    throw library->refusal(
        fmt::format("equation {} has {} values, and needs at least 1", id(i), count));
  require_memory(8 * (static_cast<double>(count) + static_cast<double>(data_.size())),
                 library->label);
  data_.resize(data_.size() + count);
  data_ends_.push_back(data_.size());
  const std::span y = std::span(data_).last(count);
  if (with_data && (!library->call(library->data, id(i), y.data()) ||
                    !std::isfinite(squared_norm(view_of(y))))) {
    throw solver_error(
        "rank {}: {}: the data of equation {} (counted from 0) is missing, infinite or not a "
        "number; correct it",
        share_.index + 1, library->label, id(i));
  }
  if (const std::size_t unknowns = region_size(exact_region(i));
      library->add_adjoint == nullptr && unknowns > most_differences) {
    throw library->refusal(
        fmt::format("it has no adjoint (psgd_add_adjoint), and equation {} depends on {} "
                    "unknowns, more than the {} that finite differences serve",
                    id(i), unknowns, most_differences));
  }
}

void PluginShard::touched(std::span<const std::size_t> equations,
                          std::vector<Range>& ranges) const {
  for (const std::size_t i : equations) {
    if (!library->append_touched(id(i), ranges)) return ranges.push_back({0, description.unknowns});
  }
}

Region PluginShard::exact_region(std::size_t i) const {
  std::vector<Range> ranges;
  touched({&i, 1}, ranges);
  return covering_blocks(std::move(ranges), 1, description.unknowns);
}

std::unique_ptr<Evaluator> PluginShard::evaluator() const {
  return std::make_unique<PluginEvaluator>(*this);
}

}  // namespace psgd
