#include <Eigen/Eigenvalues>
#include <cmath>

#include "generators/image_layout.hpp"
#include "generators/subspace.hpp"
#include "numerics/kernels.hpp"
#include "numerics/phantom.hpp"
#include "problem/simulate.hpp"

namespace psgd {
namespace {

constexpr std::size_t most_examples = 96;
constexpr std::size_t most_directions = 128;
constexpr std::size_t snapshots = 192;

/// As planes, in units of the guide's root mean square.
struct Example {
  Vector guide;
  Vector correction;
};

std::vector<Example> make_examples(Draft& draft, std::size_t count, std::uint64_t seed,
                                   Collective& collective) {
  const ImageLayout layout(draft.description);
  const Planes& planes = layout.planes;
  GuideMaker guides(draft.problem, collective);
  const double brightness = std::sqrt(squared_norm(guides.make()));
  const double delta = draft.problem.noise->delta;
  std::vector<Example> examples;
  for (std::size_t number = 0; number < count; ++number) {
    std::vector<double> pixels;
    for (std::size_t plane = 0; plane < planes.planes; ++plane) {
      const std::vector<double> image = rasterise(
          random_ellipses(seed, number * planes.planes + plane), planes.rows, planes.columns);
      pixels.insert(pixels.end(), image.begin(), image.end());
    }
    Vector truth = converted(view_of(pixels), planes.precision);
    scale(truth, brightness / std::sqrt(squared_norm(truth)));
    set_exact_data(draft, layout.to_image(truth));
    add_noise(draft, delta, seed + 1 + number, collective);
    Example example{layout.to_planes(guides.make()), truth};
    subtract(truth, example.guide, example.correction);
    const double unit = root_mean_square(example.guide);
    for (Vector* image : {&example.guide, &example.correction})
      scale(*image, unit > 0 ? 1 / unit : 1);
    examples.push_back(std::move(example));
  }
  return examples;
}

/// The leading right singular vectors of the path about its end, through its small Gram matrix.
Array main_directions(Eigen::MatrixXd path) {
  path.colwise() -= path.col(path.cols() - 1).eval();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(path.transpose() * path);
  const Eigen::Index count = std::min<Eigen::Index>(
      most_directions,
      (solver.eigenvalues().array() > 1e-12 * solver.eigenvalues().maxCoeff()).count());
  const Eigen::MatrixXf directions =
      (path * solver.eigenvectors().rightCols(count).rowwise().reverse())
          .colwise()
          .normalized()
          .cast<float>();
  return {{static_cast<std::size_t>(count), static_cast<std::size_t>(path.rows())},
          Vector::copy_of(view_of(std::span(directions.data(), directions.size())))};
}

}  // namespace

Subspace pretrain(Draft& draft, const GeneratorOptions& options, std::size_t steps,
                  Collective& collective,
                  const std::function<void(std::size_t, double)>& progress) {
  const Planes planes = ImageLayout(draft.description).planes;
  Unet network(planes, options);
  const std::vector<Example> examples =
      make_examples(draft, std::min(steps, most_examples), options.seed, collective);
  network.set_guide(examples[0].guide);
  std::vector<double> exact = to_doubles(network.start());
  Eigen::Map<Eigen::ArrayXd> weights(exact.data(), std::ssize(exact));
  Eigen::MatrixXd path =
      weights.replicate(1, static_cast<Eigen::Index>(std::min(steps, snapshots)) + 1);

  // Adam, with a rate that falls to zero over the second half.
  Eigen::ArrayXd mean = Eigen::ArrayXd::Zero(weights.size());
  Eigen::ArrayXd square = mean;
  Vector misfit(planes.precision, planes.size());
  double error = 0;
  double guide_error = 0;
  for (std::size_t step = 1; step <= steps; ++step) {
    const Example& example = examples[step % examples.size()];
    const Vector current = converted(view_of(exact), planes.precision);
    network.set_guide(example.guide);
    network.generate(current, misfit);
    subtract(misfit, example.correction, misfit);
    Vector pulled(planes.precision, current.size());
    network.add_pull_back(current, misfit, pulled);
    const std::vector<double> values = to_doubles(pulled);
    const Eigen::Map<const Eigen::ArrayXd> gradient(values.data(), weights.size());
    const auto count = static_cast<double>(step);
    mean += 0.1 * (gradient - mean);
    square += 0.001 * (gradient.square() - square);
    const double rate = 0.04 * std::min(1.0, 2 * (1 - (count - 1) / static_cast<double>(steps)));
    weights -= rate / (1 - std::pow(0.9, count)) * mean /
               ((square / (1 - std::pow(0.999, count))).sqrt() + 1e-8);
    path.col(static_cast<Eigen::Index>(ceil_div(step * (path.cols() - 1), steps))) = weights;

    error += squared_norm(misfit);
    guide_error += squared_norm(example.correction);
    if (step % (2 * examples.size()) == 0 || step == steps)
      progress(step, std::sqrt(std::exchange(error, 0) / std::exchange(guide_error, 0)));
  }
  if (!weights.allFinite())
    throw solver_error(
        "pretraining gave weights that are not finite; check the job with psgd_mpi check");
  return {{{exact.size()}, converted(view_of(exact), Precision::f32)},
          main_directions(std::move(path))};
}

}  // namespace psgd
