#include "plugin/plugin.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "plugin/library.hpp"
#include "problem/common_options.hpp"

namespace psgd {
namespace {

constexpr std::size_t most_differences = 1000;

class Plugin final : public Problem {
 public:
  Plugin(Job& job, Collective& collective) : share_(collective.share), library_(job, share_) {
    const psgd_sizes& sizes = library_.sizes;
    const std::vector<std::int64_t> all =
        collective.gather(std::vector{sizes.equations, sizes.unknowns});
    for (std::size_t k = 0; k < all.size(); ++k) {
      if (all[k] < 1 || all[k] != all[k % 2])
        throw refusal(
            "it must set equations and unknowns to at least 1, and to the same totals on every "
            "rank");
    }
    if (!(sizes.eta >= 0 && sizes.eta < 1)) throw refusal("its eta must be at least 0 and below 1");
    description = {.equations = static_cast<std::size_t>(sizes.equations),
                   .precision = chosen_precision(job, Precision::f64)};
    Shape shape(std::begin(sizes.shape), std::ranges::find(sizes.shape, 0));
    if (shape.empty()) shape = {static_cast<std::size_t>(sizes.unknowns)};
    if (claimed_count(shape) != static_cast<double>(sizes.unknowns))
      throw refusal(fmt::format("its shape {} does not hold its {} unknowns", format_shape(shape),
                                sizes.unknowns));
    const std::size_t own =
        share_.is_server()
            ? 0
            : ceil_div(description.equations - std::min(description.equations, share_.index),
                       share_.count);
    require_memory(24 * claimed_count(shape) +
                       claimed_count({own, 8}) * (2 + static_cast<double>(sizes.values)),
                   library_.label);
    description.set_shape(shape);
    if (description.unknowns > 4096) description.block_size = 16;
    description.defaults = {.eta = sizes.eta,
                            .average_power = 2,
                            .bounds = {sizes.lower, sizes.upper},
                            .least_squares = true,
                            .local_steps = share_.count == 1 ? 16U : 1U,
                            .epochs = 20000};
    for (std::size_t i = 0; i < own; ++i) read_equation(i, !job.given("simulate"));
    if (library_.add_adjoint == nullptr)
      description.notes.emplace_back("the plugin has no adjoint, so finite differences stand in");
    start = [this] { return own_start(); };
  }

  [[nodiscard]] std::size_t size() const override { return data_ends_.size() - 1; }
  [[nodiscard]] std::size_t id(std::size_t i) const override {
    return i * share_.count + share_.index;
  }
  [[nodiscard]] std::size_t values_in(std::size_t i) const override {
    return data_ends_[i + 1] - data_ends_[i];
  }
  void data(std::size_t i, std::span<double> out) const override {
    std::copy_n(&data_[data_ends_[i]], out.size(), out.begin());
  }
  void set_data(std::size_t i, std::span<const double> y) override {
    std::ranges::copy(y, &data_[data_ends_[i]]);
  }

  [[nodiscard]] std::optional<double> own_delta(std::size_t i) const override {
    double delta = -1;
    if (library_.delta != nullptr) library_.call(library_.delta, id(i), &delta);
    return delta >= 0 && std::isfinite(delta) ? std::optional(delta) : std::nullopt;
  }

  void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const override {
    for (const std::size_t i : equations) {
      const std::int64_t* pairs = nullptr;
      std::int64_t count = 0;
      if (library_.touched != nullptr) library_.call(library_.touched, id(i), &pairs, &count);
      if (count == 0) return ranges.push_back({0, description.unknowns});
      for (; count > 0; --count, pairs += 2) {
        if (pairs[0] < 0 || pairs[0] > pairs[1] ||
            std::cmp_greater(pairs[1], description.unknowns)) {
          throw refusal(fmt::format("equation {} touches {} to {}, which is no part of x", id(i),
                                    pairs[0], pairs[1]));
        }
        ranges.push_back({static_cast<std::size_t>(pairs[0]), static_cast<std::size_t>(pairs[1])});
      }
    }
  }

  bool forward(std::size_t i, View x, std::span<double> out) override {
    std::ranges::fill(out, 0);
    return library_.call(library_.forward, id(i),
                         x.precision == Precision::f64 ? x.as<double>().data() : own_copy(i, x),
                         out.data());
  }

  bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) override {
    // Apart from `out`, in case the plugin assigns instead of adding, or gives up halfway.
    const Region region = exact_region(i);
    if (gradient_.empty()) gradient_ = Vector(Precision::f64, x.size);
    for (const Range& range : region) fill(gradient_[range], 0);
    double* point = own_copy(i, x);
    const bool evaluated = library_.add_adjoint != nullptr
                               ? library_.call(library_.add_adjoint, id(i), point, w.data(),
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
  [[nodiscard]] Error refusal(const std::string& fault) const {
    return input_error("{}: {}; correct the plugin", library_.label, fault);
  }

  [[nodiscard]] Region exact_region(std::size_t i) const {
    std::vector<Range> ranges;
    touched({&i, 1}, ranges);
    return covering_blocks(std::move(ranges), 1, description.unknowns);
  }

  void read_equation(std::size_t i, bool with_data) {
    std::int64_t count = library_.sizes.values;
    if (library_.values != nullptr) library_.call(library_.values, id(i), &count);
    if (count < 1)
      throw refusal(fmt::format("equation {} has {} values, and needs at least 1", id(i), count));
    require_memory(8 * (static_cast<double>(count) + static_cast<double>(data_.size())),
                   library_.label);
    data_.resize(data_.size() + count);
    data_ends_.push_back(data_.size());
    const std::span y = std::span(data_).last(count);
    if (with_data && (!library_.call(library_.data, id(i), y.data()) ||
                      !std::isfinite(squared_norm(view_of(y))))) {
      throw solver_error(
          "rank {}: {}: the data of equation {} (counted from 0) is missing, infinite or not a "
          "number; correct it",
          share_.index + 1, library_.label, id(i));
    }
    if (const std::size_t unknowns = region_size(exact_region(i));
        library_.add_adjoint == nullptr && unknowns > most_differences) {
      throw refusal(
          fmt::format("it has no adjoint (psgd_add_adjoint), and equation {} depends on {} "
                      "unknowns, more than the {} that finite differences serve",
                      id(i), unknowns, most_differences));
    }
  }

  Vector own_start() {
    Vector exact(Precision::f64, description.unknowns);
    if (library_.start != nullptr) library_.call_start(exact.as<double>().data());
    if (!std::isfinite(squared_norm(exact))) throw refusal("its start is not finite");
    return converted(exact, description.precision);
  }

  double* own_copy(std::size_t i, View x) {
    if (point_.empty()) point_ = Vector(Precision::f64, x.size);
    for (const Range& range : exact_region(i)) copy(x[range], point_[range]);
    return point_.as<double>().data();
  }

  /// Central differences; one-sided where the other side is beyond a bound or the model.
  bool differentiate(std::size_t i, const Region& region, double* point,
                     std::span<const double> w) {
    const Bounds bounds = description.defaults.bounds;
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

  Share share_;
  mutable Library library_;
  std::vector<double> data_;
  std::vector<std::size_t> data_ends_{0};
  Vector point_;
  Vector gradient_;
};

}  // namespace

std::unique_ptr<Problem> load_plugin(Job& job, Collective& collective) {
  return std::make_unique<Plugin>(job, collective);
}

}  // namespace psgd
