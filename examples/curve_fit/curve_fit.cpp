// Fits y = a exp(-b t) + c to the lines "t y" of a text file. The unknown is x = (a, b, c).
#include <cmath>
#include <fstream>
#include <psgd/plugin.hpp>

struct CurveFit : psgd::Model {
  std::vector<double> times;
  std::vector<double> readings;

  explicit CurveFit(const psgd::Context& context) {
    std::ifstream file(context.path("points"));
    for (double t = 0, y = 0; file >> t >> y;) {
      times.push_back(t);
      readings.push_back(y);
    }
    if (!file.eof()) throw std::runtime_error("cannot read " + context.path("points"));
    equations = static_cast<psgd::Index>(times.size());
    unknowns = 3;
    lower = 0;
  }

  void start(psgd::Output x) override { x << 1, 1, 0; }

  void data(psgd::Index i, psgd::Output y) override { y[0] = readings[i]; }

  void forward(psgd::Index i, psgd::Input x, psgd::Output out) override {
    out[0] = x[0] * std::exp(-x[1] * times[i]) + x[2];
  }

  void add_adjoint(psgd::Index i, psgd::Input x, psgd::Input w, psgd::Output out) override {
    const double decay = std::exp(-x[1] * times[i]);
    out += w[0] * Eigen::Vector3d(decay, -x[0] * times[i] * decay, 1);
  }
};

PSGD_PLUGIN(CurveFit)
