// Finds the conductivity a = exp(x) in -div(a grad u) = f on the unit square, with u = 0 outside.
// Each equation is one experiment: current goes in and out at two neighbouring points, and u is
// measured on a coarse grid of sensors. Gradients come from the adjoint state.
//
// Options: size (cells along a side), sources and sensors (along a side).
#include <Eigen/SparseCholesky>
#include <cmath>
#include <psgd/plugin.hpp>

class Elliptic : public psgd::Model {
 public:
  explicit Elliptic(const psgd::Context& context)
      : size_(static_cast<psgd::Index>(context.number("size", 64))),
        sources_(static_cast<psgd::Index>(context.number("sources", 6))),
        sensors_(static_cast<psgd::Index>(context.number("sensors", 16))) {
    if (sources_ < 1 || sensors_ < 1 || size_ < 4 * sources_)
      throw std::invalid_argument("size must be at least 4 x sources");
    equations = 2 * sources_ * sources_;
    unknowns = size_ * size_;
    values = sensors_ * sensors_;
    shape = {size_, size_};
    lower = -3;
    upper = 3;
  }

  // There are no measurements here; the job's [simulate] makes them from a known x.
  void data(psgd::Index /*i*/, psgd::Output /*y*/) override {
    throw std::runtime_error("this example needs [simulate]");
  }

  void forward(psgd::Index i, psgd::Input x, psgd::Output out) override {
    solve_state(i, x);
    for (psgd::Index k = 0; k < values; ++k) out[k] = state_[grid_cell(k, sensors_)];
  }

  // With K(x) u = f and K(x) v = w at the sensors, the gradient is -v' (dK/dx) u.
  void add_adjoint(psgd::Index i, psgd::Input x, psgd::Input w, psgd::Output out) override {
    solve_state(i, x);
    Eigen::VectorXd load = Eigen::VectorXd::Zero(unknowns);
    for (psgd::Index k = 0; k < values; ++k) load[grid_cell(k, sensors_)] += w[k];
    const Eigen::VectorXd adjoint = solver_.solve(load);
    for_each_face([&](psgd::Index a, psgd::Index b) {
      const double flow =
          a == b ? state_[a] * adjoint[a] : (state_[a] - state_[b]) * (adjoint[a] - adjoint[b]);
      const double change = conductance(a, b) * flow / 2;
      out[a] -= change;
      out[b] -= change;
    });
  }

 private:
  /// The k-th of count x count evenly spread cells.
  [[nodiscard]] psgd::Index grid_cell(psgd::Index k, psgd::Index count) const {
    const auto along = [&](psgd::Index index) { return (2 * index + 1) * size_ / (2 * count); };
    return along(k / count) * size_ + along(k % count);
  }

  /// Each pair of neighbouring cells, and (a, a) for each face of cell a on the boundary.
  template <class Action>
  void for_each_face(Action&& action) const {
    for (psgd::Index line = 0; line < size_; ++line) {
      for (psgd::Index face = 0; face <= size_; ++face) {
        const psgd::Index before = std::max<psgd::Index>(face - 1, 0);
        const psgd::Index after = std::min(face, size_ - 1);
        action(line * size_ + before, line * size_ + after);
        action(before * size_ + line, after * size_ + line);
      }
    }
  }

  [[nodiscard]] double conductance(psgd::Index a, psgd::Index b) const {
    return std::exp((x_[a] + x_[b]) / 2);
  }

  /// The factors and the state are kept while x and the experiment stay the same.
  void solve_state(psgd::Index i, const psgd::Input& x) {
    if (x_.size() == 0 || x_ != x) factorise(x);
    if (std::exchange(solved_, i) == i) return;
    const psgd::Index centre = grid_cell(i / 2, sources_);
    const psgd::Index offset = i % 2 == 0 ? 1 : size_;
    Eigen::VectorXd source = Eigen::VectorXd::Zero(unknowns);
    source[centre - offset] = 1;
    source[centre + offset] = -1;
    state_ = solver_.solve(source);
  }

  void factorise(const psgd::Input& x) {
    const bool is_first = x_.size() == 0;
    x_ = x;
    solved_ = -1;
    std::vector<Eigen::Triplet<double, psgd::Index>> entries;
    for_each_face([&](psgd::Index a, psgd::Index b) {
      const double value = conductance(a, b);
      entries.emplace_back(a, a, value);
      if (a != b) entries.insert(entries.end(), {{b, b, value}, {b, a, -value}});
    });
    Eigen::SparseMatrix<double> lower_half(unknowns, unknowns);
    lower_half.setFromTriplets(entries.begin(), entries.end());
    if (is_first) solver_.analyzePattern(lower_half);
    solver_.factorize(lower_half);
  }

  psgd::Index size_;
  psgd::Index sources_;
  psgd::Index sensors_;
  Eigen::VectorXd x_;
  Eigen::VectorXd state_;
  psgd::Index solved_ = -1;
  Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>> solver_;
};

PSGD_PLUGIN(Elliptic)
