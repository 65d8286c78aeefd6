#include "passes/pass.hpp"

#include <cmath>

#include "numerics/kernels.hpp"
#include "protocol/encoding.hpp"

namespace psgd {
namespace {

/// As in five-fold cross-validation.
constexpr double held_share = 0.2;
constexpr double plotted_residuals = 2000;

class PassRunner final : public TaskRunner {
 public:
  PassRunner(Workspace& workspace, const FitOptions& options)
      : workspace_(workspace),
        evaluator_(*workspace.evaluator),
        shard_(evaluator_.shard),
        options_(options) {}

  void run(const Task& task, const Payload& payload, Outbox& outbox) override {
    const auto pass = decode<Pass>(task.body);
    total_ = {};
    Payload answer;
    try {
      answer = sum(pass, workspace_.unpacked(payload.values));
    } catch (const NotFinite&) {
      if (!pass.tolerant) throw;
      total_ = {.residual_square = infinity, .weighted_square = infinity};
    }
    evaluator_.expect_all({}, false);
    outbox.after_sweep(shard_.size());
    outbox.send({Reply{encode(total_)}, std::move(answer)});
  }

 private:
  Payload sum(const Pass& pass, View x) {
    using enum Pass::Kind;
    const Vector probe = converted(view_of(pass.probe), x.precision);
    const View at = probe.empty() ? x : probe.view();
    evaluator_.expect_all(at, pass.is_rough);
    if (pass.kind == factor) return Payload(find_factor(x));
    if (pass.kind == residuals) {
      sample_residuals(x);
      return {};
    }
    Vector out(pass.kind == column_squares ? Precision::f64 : x.precision, x.size);
    if (pass.kind == column_squares) {
      std::vector<double> factors(options_.is_weighted() ? shard_.size() : 0);
      for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = weight(i) * weight(i);
      evaluator_.add_all_column_squares(x, factors, out.as<double>());
    } else if (options_.is_weighted() || pass.holds_out || !pass.probe.empty()) {
      add_adjoints(pass, at, x, out);
    } else if (pass.kind == gradient) {
      total_ = evaluator_.sweep(x, out);
    } else {
      total_.weighted_square = evaluator_.add_normal_product(x, out);
    }
    return Payload(std::move(out)).part(workspace_.footprint);
  }

  [[nodiscard]] double weight(std::size_t i) const {
    if (!options_.is_weighted()) return 1;
    const double sigma = workspace_.problem.noise->levels[i] / std::sqrt(shard_.values_in(i));
    return options_.typical_sigma / std::max(sigma, options_.least_sigma);
  }

  /// Leaves F_i(x), less y_i if `with_data`, in `residual_`. Where it cannot, it counts that.
  bool find_residual(std::size_t i, View x, bool with_data = true) {
    residual_.resize(shard_.values_in(i));
    if (!evaluator_.forward(i, x, residual_)) {
      ++total_.unevaluable;
      return false;
    }
    data_.resize(residual_.size());
    if (with_data) shard_.data(i, data_);
    double square = 0;
    for (std::size_t k = 0; k < residual_.size(); ++k) {
      if (with_data) residual_[k] -= data_[k];
      square += residual_[k] * residual_[k];
    }
    if (!std::isfinite(square)) throw NotFinite{i};
    total_.residual_square += square;
    return true;
  }

  /// Of the residual at `at`, and the derivative at x.
  void add_adjoints(const Pass& pass, View at, View x, MutableView out) {
    const bool is_at_once = workspace_.problem.defaults.works_at_once;
    std::vector<double> all;
    total_.sums = {0, 0};
    for (std::size_t i = 0; i < shard_.size(); ++i) {
      if (!find_residual(i, at, pass.kind == Pass::Kind::gradient)) continue;
      const Random random(options_.seed, Purpose::hold_out, shard_.id(i));
      const double factor = weight(i) * weight(i);
      for (std::size_t k = 0; k < residual_.size(); ++k) {
        const bool is_held = pass.holds_out && random.uniform(k) < held_share;
        (is_held ? total_.sums[0] : total_.weighted_square) += factor * residual_[k] * residual_[k];
        total_.sums[1] += is_held ? 1 : 0;
        residual_[k] *= is_held ? 0 : factor;
      }
      if (is_at_once) {
        all.insert(all.end(), residual_.begin(), residual_.end());
      } else if (!evaluator_.add_adjoint(i, x, residual_, out)) {
        ++total_.unevaluable;
      }
    }
    if (is_at_once) evaluator_.add_all_adjoints(x, all, out);
  }

  Vector find_factor(View x) {
    Triangle triangle(x.size);
    double factor = 1;
    std::span<double> last;
    // A row is weighed when the next one is asked for, since only then is it filled.
    const auto weigh_last = [&] {
      if (factor != 1) scale(view_of(last), factor);
      last = {};
    };
    const Evaluator::RowStore store = [&](std::size_t k) {
      weigh_last();
      last = triangle.new_row();
      last.back() = -residual_[k];
      total_.weighted_square += factor * factor * residual_[k] * residual_[k];
      return last.first(x.size);
    };
    for (std::size_t i = 0; i < shard_.size(); ++i) {
      factor = weight(i);
      if (find_residual(i, x) && !evaluator_.derivative_rows(i, x, store)) ++total_.unevaluable;
      weigh_last();
    }
    triangle.finish();
    return triangle.packed();
  }

  void sample_residuals(View x) {
    const double share = plotted_residuals / options_.values;
    for (std::size_t i = 0; i < shard_.size(); ++i) {
      const auto id = static_cast<double>(shard_.id(i));
      const auto count = static_cast<double>(shard_.values_in(i));
      bool is_found = false;
      // Evenly spaced over all values, and so the same for any number of workers.
      for (std::size_t k = 0; k < shard_.values_in(i); ++k) {
        const double place = id * count + static_cast<double>(k);
        if (std::ceil((place + 1) * share) == std::ceil(place * share)) continue;
        if (!is_found && !(is_found = find_residual(i, x))) break;
        total_.samples.insert(total_.samples.end(), {place / count, -residual_[k]});
      }
    }
  }

  Workspace& workspace_;
  Evaluator& evaluator_;
  const Shard& shard_;
  const FitOptions& options_;
  Measurement total_;
  std::vector<double> residual_;
  std::vector<double> data_;
};

}  // namespace

std::unique_ptr<TaskRunner> pass_runner(Workspace& workspace, const FitOptions& options) {
  return std::make_unique<PassRunner>(workspace, options);
}

}  // namespace psgd
