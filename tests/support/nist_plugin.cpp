// The models of NIST's nonlinear regression problems, with derivatives by a complex step, which are
// exact to rounding. Options: name, and the lists t and y.
#include <complex>
#include <map>
#include <numbers>
#include <psgd/plugin.hpp>

namespace {

using Number = std::complex<double>;
using Unknowns = const Eigen::VectorXcd&;

Number rational(Unknowns b, double t) {
  const psgd::Index degree = b.size() / 2;
  Number above = b[0];
  Number below = 1;
  for (psgd::Index k = 1; k <= degree; ++k) {
    above += b[k] * std::pow(t, k);
    below += b[degree + k] * std::pow(t, k);
  }
  return above / below;
}

Number saturation(Unknowns b, double t) { return b[0] * (1.0 - exp(-b[1] * t)); }

Number cycles(Unknowns b, double t) {
  const auto wave = [&](Number period, psgd::Index first) {
    const Number phase = 2 * std::numbers::pi * t / period;
    return b[first] * cos(phase) + b[first + 1] * sin(phase);
  };
  return b[0] + wave(12, 1) + wave(b[3], 4) + wave(b[6], 7);
}

Number peaks(Unknowns b, double t) {
  const auto peak = [&](psgd::Index k) {
    const Number offset = (t - b[k + 1]) / b[k + 2];
    return b[k] * exp(-offset * offset);
  };
  return b[0] * exp(-b[1] * t) + peak(2) + peak(5);
}

struct Formula {
  psgd::Index unknowns;
  Number (*value)(Unknowns, double);
};

Formula formula_named(const std::string& name) {
  // clang-format off
  const std::map<std::string, Formula> formulas{
    {"BoxBOD", {2, saturation}}, {"Misra1a", {2, saturation}},
    {"Hahn1", {7, rational}}, {"Thurber", {7, rational}}, {"Kirby2", {5, rational}},
    {"ENSO", {9, cycles}}, {"Gauss1", {8, peaks}},
    {"Chwirut1", {3, [](Unknowns b, double t) { return exp(-b[0] * t) / (b[1] + b[2] * t); }}},
    {"DanWood", {2, [](Unknowns b, double t) { return b[0] * exp(b[1] * std::log(t)); }}},
    {"Lanczos3", {6, [](Unknowns b, double t) { return b[0] * exp(-b[1] * t) + b[2] * exp(-b[3] * t) + b[4] * exp(-b[5] * t); }}},
    {"MGH10", {3, [](Unknowns b, double t) { return b[0] * exp(b[1] / (t + b[2])); }}},
    {"MGH17", {5, [](Unknowns b, double t) { return b[0] + b[1] * exp(-b[3] * t) + b[2] * exp(-b[4] * t); }}},
    {"Rat42", {3, [](Unknowns b, double t) { return b[0] / (1.0 + exp(b[1] - b[2] * t)); }}}};
  // clang-format on
  return formulas.at(name);
}

}  // namespace

struct Nist : psgd::Model {
  Formula formula;
  Eigen::VectorXd times;
  Eigen::VectorXd readings;

  explicit Nist(const psgd::Context& context)
      : formula(formula_named(context.text("name"))),
        times(context.numbers("t")),
        readings(context.numbers("y")) {
    equations = times.size();
    unknowns = formula.unknowns;
  }

  void data(psgd::Index i, psgd::Output y) override { y[0] = readings[i]; }

  void forward(psgd::Index i, psgd::Input x, psgd::Output out) override {
    out[0] = formula.value(x.cast<Number>(), times[i]).real();
  }

  void add_adjoint(psgd::Index i, psgd::Input x, psgd::Input w, psgd::Output out) override {
    for (psgd::Index k = 0; k < unknowns; ++k) {
      const double width = 1e-20 * (x[k] != 0 ? std::abs(x[k]) : 1);
      Eigen::VectorXcd b = x.cast<Number>();
      b[k].imag(width);
      out[k] += w[0] * formula.value(b, times[i]).imag() / width;
    }
  }
};

PSGD_PLUGIN(Nist)
