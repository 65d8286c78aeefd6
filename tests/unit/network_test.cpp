#include "support/checks.hpp"

namespace psgd {
namespace {

class Network : public testing::TestWithParam<const char*> {
 protected:
  /// With many columns, most inputs are zero and the rows are stored sparse.
  Loaded load(std::size_t columns, std::size_t outputs, const std::string& keys,
              const std::string& precision) {
    constexpr std::size_t rows = 12;
    std::vector<double> inputs = normals(rows * columns, 1);
    for (double& value : inputs) value = columns > 60 ? std::max(0.0, value - 0.5) : value + 3;
    std::vector<double> targets = normals(rows * std::max<std::size_t>(1, outputs), 2);
    for (std::size_t row = 0; row < rows && outputs == 0; ++row)
      targets[row] = static_cast<double>(row % 3);
    scratch_.write_array("in.npy", {rows, columns}, inputs);
    scratch_.write_array("out.npy", {rows, targets.size() / rows}, targets);
    return Loaded(
        scratch_.job(fmt::format("kind = 'network'\ninputs = 'in.npy'\ntargets = 'out.npy'\ntask = "
                                 "'{}'\n{}\n[method]\nprecision = '{}'",
                                 outputs == 0 ? "classify" : "regress", keys, precision)));
  }

  Scratch scratch_;
};

TEST_P(Network, GradientMatchesFiniteDifferences) {
  for (const char* keys : {"init = 'uniform'\nhidden = [9, 8]\nactivation = {}\noutput = 'linear'",
                           "init = 'uniform'\nhidden = [5]\nactivation = 'tanh'\noutput = {}"}) {
    const Loaded loaded = load(5, 8, fmt::format(fmt::runtime(keys), GetParam()), "double");
    expect_adjoint(*loaded.evaluator, loaded.start, 1e-7, 1e-5);
  }
}

TEST_P(Network, FusedStepMatchesTheGenericOneOnEachTarget) {
  for (const std::string precision : {"single", "double"}) {
    for (const std::size_t columns : {7, 90}) {
      for (const char* hidden : {"[]", "[80]", "[19, 16, 3]"}) {
        for (const std::size_t outputs : {0, 1, 2}) {
          SCOPED_TRACE(fmt::format("{}, {} columns, hidden {}, {} outputs", precision, columns,
                                   hidden, outputs));
          const Loaded loaded =
              load(columns, outputs,
                   fmt::format("hidden = {}\nactivation = {}", hidden, GetParam()), precision);
          on_each_target([&] {
            expect_fused_like_generic(loaded, {.theta = 0.2, .max_step = 1e-2}, {},
                                      precision == "single" ? 5e-3 : 1e-9);
          });
        }
      }
    }
  }
}

TEST_P(Network, BatchedEvaluationMatchesSingleEquations) {
  const Loaded loaded =
      load(90, 2, fmt::format("hidden = [6, 5]\nactivation = {}", GetParam()), "double");
  const double expected = loaded.evaluator->Evaluator::sweep(loaded.start, {}).residual_square;
  on_each_target([&] {
    EXPECT_NEAR(loaded.evaluator->sweep(loaded.start, {}).residual_square, expected,
                1e-10 * expected);
  });
}

INSTANTIATE_TEST_SUITE_P(EachActivation, Network,
                         testing::Values("'linear'", "'relu'", "'sigmoid'", "'softmax'",
                                         "{name = 'tanh', height = 2, width = 3}",
                                         "{name = 'saturated', slope = 0.5, knee = 0.4}"));

}  // namespace
}  // namespace psgd
