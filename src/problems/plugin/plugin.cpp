#include "plugin/plugin.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/array.hpp"
#include "numerics/kernels.hpp"
#include "problem/differences.hpp"

namespace psgd {
namespace {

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
    const bool evaluated =
        library_.add_adjoint != nullptr
            ? library_.call(library_.add_adjoint, shard.id(i), point, w.data(),
                            gradient_.as<double>().data())
            : differentiate(i, region, [&](std::size_t k, std::span<const double> column) {
                gradient_.as<double>()[k] = dot(view_of(column), view_of(w));
              });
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

  bool derivative_rows(std::size_t i, View x, const RowStore& row) override {
    const std::size_t values = shard.values_in(i);
    const Region region = own_.exact_region(i);
    const std::size_t unknowns = region_size(region);
    // A row costs a call of the adjoint, so for one long equation the time would grow with the
    // square of its length. Differences give a whole column in two calls.
    const bool is_long = values > 1000 && values > 4 * unknowns;
    if (library_.add_adjoint != nullptr && !is_long) return Evaluator::derivative_rows(i, x, row);
    require_memory(8 * claimed_count({values, unknowns}), library_.label);
    std::vector<double> columns;
    own_copy(i, x);
    if (!differentiate(i, region, [&](std::size_t /*k*/, std::span<const double> column) {
          columns.insert(columns.end(), column.begin(), column.end());
        }))
      return false;
    for (std::size_t value = 0; value < values; ++value) {
      const std::span out = row(value);
      for_each_range(region, [&](Range at, Range part) {
        for (std::size_t k = 0; k < at.size(); ++k)
          out[at.begin + k] = columns[(part.begin + k) * values + value];
      });
    }
    return true;
  }

 private:
  double* own_copy(std::size_t i, View x) {
    if (point_.empty()) point_ = Vector(Precision::f64, x.size);
    for (const Range& range : own_.exact_region(i)) copy(x[range], point_[range]);
    return point_.as<double>().data();
  }

  /// Calls `take(k, column k of F_i')` at `point_`, for each k of the region.
  template <class Take>
  bool differentiate(std::size_t i, const Region& region, Take&& take) {
    centre_.resize(shard.values_in(i));
    if (!forward(i, point_, centre_)) return false;
    if (!std::isfinite(squared_norm(view_of(centre_)))) throw NotFinite{i};
    Differences differences(shard.description, point_.as<double>(), centre_,
                            [&](std::span<double> out) { return forward(i, point_, out); });
    for (const Range& range : region) {
      for (std::size_t k = range.begin; k < range.end; ++k) {
        const std::span column = differences.column(k);
        if (column.empty()) return false;
        take(k, column);
      }
    }
    return true;
  }

  const PluginShard& own_;
  Library& library_;
  Vector point_;
  Vector gradient_;
  std::vector<double> centre_;
};

}  // namespace

PluginShard::PluginShard(Description own, std::unique_ptr<Library> opened, Share share,
                         bool reads_data)
    : Shard(std::move(own)), library(std::move(opened)), share_(share) {
  const std::size_t all = description.equations;
  const std::size_t count =
      share.is_server() ? 0 : ceil_div(all - std::min(all, share.index), share.count);
  require_memory(
      {.once = 24 * claimed_count(description.shape),
       .each_worker = claimed_count({count, 8}) * (2 + static_cast<double>(library->sizes.values))},
      library->label);
  for (std::size_t i = 0; i < count; ++i) read_equation(i, reads_data);
}

void PluginShard::read_equation(std::size_t i, bool with_data) {
  std::int64_t count = library->sizes.values;
  if (library->values != nullptr) library->call(library->values, id(i), &count);
  if (count < 1)
    throw library->refusal(
        fmt::format("equation {} has {} values, and needs at least 1", id(i), count));
  require_memory({.once = 8 * static_cast<double>(count),
                  .each_worker = 8 * static_cast<double>(data_.size())},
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
      library->add_adjoint == nullptr && unknowns > Differences::most_unknowns) {
    throw library->refusal(
        fmt::format("it has no adjoint (psgd_add_adjoint), and equation {} depends on {} "
                    "unknowns, more than the {} that finite differences serve",
                    id(i), unknowns, Differences::most_unknowns));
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
