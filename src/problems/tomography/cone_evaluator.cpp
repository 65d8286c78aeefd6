#include <map>

#include "numerics/kernels.hpp"
#include "projection/cone_projector.hpp"
#include "tomography/evaluator.hpp"

namespace psgd {
namespace {

class ConeEvaluator final : public ScanEvaluator {
 public:
  explicit ConeEvaluator(const TomographyShard& own)
      : ScanEvaluator(own), width_(own.views.detectors) {}

  // The rows of a view step at once, although neighbours overlap. So in place of its own gradient
  // each goes by the norm of the whole view. That norm is an estimate, and no strict bound.
  void take_steps(Stepper& stepper, std::span<const std::size_t> equations, MutableView x,
                  Bounds bounds) override {
    if (equations.empty()) return;
    ConeProjector& projector = projector_for(equations);
    projector.load(x);
    values_.resize(projector.rows().size() * width_);
    for (std::vector<double> moves; !equations.empty();) {
      const auto together = equations.first(abreast(equations));
      equations = equations.subspan(together.size());
      const std::size_t view = own_.view(together.front());
      projector.project({&view, 1}, values_);
      moves.assign(values_.size(), 0);
      for (const std::size_t i : together) {
        const std::size_t first = (row(i) - projector.rows().begin) * width_;
        const std::span own(&values_[first], width_);
        own_.leave_out(i, own);
        const double square = weigh_residual(i, own).weighted;
        const double length =
            stepper.length(i, square, own_.view_norm_square() * squared_norm(view_of(own)));
        add_scaled(-length, view_of(own), view_of(std::span(&moves[first], width_)));
      }
      projector.back_project({&view, 1}, moves);
      stepper.tally.gain += projector.clip(bounds);
    }
    projector.store(x);
  }

 private:
  [[nodiscard]] std::size_t row(std::size_t i) const { return own_.views.places[i].slice; }

  ConeProjector& projector_for(std::span<const std::size_t> equations) {
    const auto [first, last] = std::ranges::minmax(equations);
    const Range rows{row(first), row(last) + 1};
    if (!projector_ || projector_->rows() != rows)
      projector_.emplace(own_.geometry_of(0), *own_.cone, rows, own_.description.precision);
    return *projector_;
  }

  void back_project(std::size_t i, std::span<const double> w, MutableView out) override {
    ConeProjector& projector = projector_for({&i, 1});
    projector.clear();
    projector.back_project(std::array{own_.view(i)}, w);
    projector.add_to(out);
  }

  void pass(std::span<const std::size_t> equations, View x, MutableView out, Company /*company*/,
            const Visit& visit) override {
    if (equations.empty()) return;
    ConeProjector& projector = projector_for(equations);
    const Range rows = projector.rows();
    std::map<std::size_t, std::vector<std::size_t>> by_view;
    for (const std::size_t i : equations) by_view[own_.view(i)].push_back(i);
    const std::size_t passes = ceil_div(2 * by_view.size(), views_a_pass);
    for (auto next = by_view.begin(); next != by_view.end();) {
      if (next == by_view.begin() || out.size != 0) projector.load(x);
      std::vector<std::size_t> views;
      for (; next != by_view.end() && views.size() * passes < by_view.size(); ++next)
        views.push_back(next->first);
      values_.resize(views.size() * rows.size() * width_);
      projector.project(views, values_);
      for (std::size_t k = 0; k < views.size(); ++k) {
        const std::span own(&values_[k * rows.size() * width_], rows.size() * width_);
        visit_view(by_view[views[k]], rows, own, visit);
      }
      if (out.size == 0) continue;
      projector.clear();
      projector.back_project(views, values_);
      projector.add_to(out);
    }
  }

  /// Rows that are not among the equations become zero.
  void visit_view(const std::vector<std::size_t>& equations, Range rows, std::span<double> values,
                  const Visit& visit) {
    std::vector<bool> is_visited(rows.size());
    for (const std::size_t i : equations) {
      const std::span own = values.subspan((row(i) - rows.begin) * width_, width_);
      own_.leave_out(i, own);
      visit(i, own);
      is_visited[row(i) - rows.begin] = true;
    }
    for (std::size_t k = 0; k < rows.size(); ++k) {
      if (!is_visited[k]) std::ranges::fill(values.subspan(k * width_, width_), 0);
    }
  }

  const std::size_t width_;
  std::optional<ConeProjector> projector_;
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<Evaluator> cone_evaluator(const TomographyShard& shard) {
  return std::make_unique<ConeEvaluator>(shard);
}

}  // namespace psgd
