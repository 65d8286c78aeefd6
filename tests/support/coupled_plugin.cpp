// F(x) = A f(x), for a matrix from the job and an f that acts on each unknown. Options: matrix (a
// file of raw doubles, row by row), data, values (of one equation), and link: "none", "exp", or
// "log", which fails below zero in the way that `failure` names. With `limits`, unknown k has the
// upper bound limits[k].
#include <cmath>
#include <fstream>
#include <psgd/plugin.hpp>

struct Coupled : psgd::Model {
  psgd::Context job;
  Eigen::VectorXd readings;
  Eigen::MatrixXd rows;  // a column each
  std::string link;
  bool throws;

  explicit Coupled(const psgd::Context& context)
      : job(context),
        readings(context.numbers("data")),
        link(context.text("link")),
        throws(context.has("failure") && context.text("failure") == "cannot") {
    values = static_cast<psgd::Index>(context.number("values", 1));
    equations = readings.size() / values;
    std::ifstream file(context.path("matrix"), std::ios::binary | std::ios::ate);
    unknowns = static_cast<psgd::Index>(file.tellg()) / 8 / readings.size();
    rows.resize(unknowns, readings.size());
    file.seekg(0).read(reinterpret_cast<char*>(rows.data()), 8 * rows.size());
  }

  void bounds_of_each(psgd::Output /*lowest*/, psgd::Output highest) override {
    if (job.has("limits")) highest = job.numbers("limits");
  }

  void data(psgd::Index i, psgd::Output y) override { y = readings.segment(i * values, values); }

  void forward(psgd::Index i, psgd::Input x, psgd::Output out) override {
    if (throws && x.minCoeff() <= 0) throw psgd::CannotEvaluate{};
    Eigen::VectorXd linked = x;
    if (link == "exp") linked = x.array().exp();
    if (link == "log") linked = x.array().log();
    out = rows.middleCols(i * values, values).transpose() * linked;
  }

  void add_adjoint(psgd::Index i, psgd::Input x, psgd::Input w, psgd::Output out) override {
    Eigen::ArrayXd pulled = rows.middleCols(i * values, values) * w;
    if (link == "exp") pulled *= x.array().exp();
    if (link == "log") pulled /= x.array();
    out += pulled.matrix();
  }
};

PSGD_PLUGIN(Coupled)
