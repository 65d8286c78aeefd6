// The equations x_j + x_j^3 / 10 + x_k = y with the solution x = 1, and a fault of the test's
// choice.
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <psgd/plugin.hpp>

struct Faulty : psgd::Model {
  std::string fault;
  double calls_left;
  double noise;

  explicit Faulty(const psgd::Context& context)
      : fault(context.text("fault")),
        calls_left(context.number("after", 0)),
        noise(context.number("noise", -1)) {
    unknowns = static_cast<psgd::Index>(context.number("unknowns", 5));
    equations = static_cast<psgd::Index>(context.number("equations", 20));
    if (fault == "slow_open") sleep(3);
  }

  [[nodiscard]] psgd::Index first(psgd::Index i) const { return i * 7919 % unknowns; }
  [[nodiscard]] psgd::Index second(psgd::Index i) const {
    return (i * 7919 + 1 + i / 5) % unknowns;
  }

  void data(psgd::Index /*i*/, psgd::Output y) override { y[0] = 2.1; }
  std::optional<double> delta(psgd::Index /*i*/) override { return noise; }
  std::vector<std::pair<psgd::Index, psgd::Index>> touched(psgd::Index i) override {
    return {{first(i), first(i) + 1}, {second(i), second(i) + 1}};
  }

  void forward(psgd::Index i, psgd::Input x, psgd::Output out) override {
    out[0] = x[first(i)] + std::pow(x[first(i)], 3) / 10 + x[second(i)];
    if (fault == "never") throw psgd::CannotEvaluate{};
    if (i != 7 || --calls_left >= 0) return;
    if (fault == "cannot") throw psgd::CannotEvaluate{};
    if (fault == "throw") throw std::runtime_error("the mesh has melted");
    if (fault == "exit") std::exit(0);
    if (fault == "nan") out[0] = NAN;
    if (fault == "slow" && calls_left == -1) sleep(3);
    if (fault == "on_file" && access("fail", F_OK) == 0) throw std::runtime_error("as asked");
    if (fault == "child" && access("out/checkpoint.h5", F_OK) == 0 &&
        std::system("echo $$ > child; until [ -e go ]; do sleep 0.01 || exit; done") != 0)
      throw std::runtime_error("the child has failed");
  }

  void add_adjoint(psgd::Index i, psgd::Input x, psgd::Input w, psgd::Output out) override {
    const double factor = fault == "sign" ? -1 : fault == "factor" ? 1.01 : 1;
    out[first(i)] += factor * w[0] * (1 + 0.3 * std::pow(x[first(i)], 2));
    out[second(i)] += (fault == "entry" && i == 13 ? 1.5 : factor) * w[0];
  }
};

PSGD_PLUGIN(Faulty)
