// y = a exp(-b t) at 24 synthetic points, built against the headers of interface 1 beside it.
#include <cmath>
#include <psgd/plugin.hpp>

struct Decay : psgd::Model {
  double scatter;

  explicit Decay(const psgd::Context& context) : scatter(context.number("scatter", 0)) {
    equations = 24;
    unknowns = 2;
    lower = 0;
  }

  static double time(psgd::Index i) { return static_cast<double>(i) / 8; }

  void start(psgd::Output x) override { x << 1, 0.2; }
  void data(psgd::Index i, psgd::Output y) override {
    y[0] = 3 * std::exp(-0.7 * time(i)) + scatter * std::sin(static_cast<double>(i * i));
  }
  void forward(psgd::Index i, psgd::Input x, psgd::Output out) override {
    out[0] = x[0] * std::exp(-x[1] * time(i));
  }
  void add_adjoint(psgd::Index i, psgd::Input x, psgd::Input w, psgd::Output out) override {
    out += w[0] * std::exp(-x[1] * time(i)) * Eigen::Vector2d(1, -x[0] * time(i));
  }
};

PSGD_PLUGIN(Decay)
