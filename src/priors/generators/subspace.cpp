#include "generators/subspace.hpp"

#include <cmath>

#include "base/text.hpp"
#include "numerics/kernels.hpp"
#include "problem/derivative.hpp"
#include "storage/hdf5_file.hpp"

namespace psgd {
namespace {

constexpr int subspace_version = 1;

class Restricted final : public Generator {
 public:
  Restricted(const Subspace& subspace, std::unique_ptr<Generator> network, Precision precision)
      : network_(std::move(network)),
        origin_(converted(subspace.origin.values, precision)),
        directions_(converted(subspace.directions.values, precision)) {}

  [[nodiscard]] std::size_t weights() const override { return directions_.size() / origin_.size(); }
  Vector start() override { return {origin_.precision(), weights()}; }

  void generate(View coefficients, MutableView image) override {
    weights_ = origin_;
    const std::vector<double> amounts = to_doubles(coefficients);
    for (std::size_t k = 0; k < amounts.size(); ++k) add_scaled(amounts[k], direction(k), weights_);
    network_->generate(weights_, image);
  }

  void add_pull_back(View /*coefficients*/, View gradient, MutableView out) override {
    Vector pulled(origin_.precision(), origin_.size());
    network_->add_pull_back(weights_, gradient, pulled);
    out.visit([&]<class Real>(std::span<Real> sums) {
      for (std::size_t k = 0; k < sums.size(); ++k)
        sums[k] += static_cast<Real>(dot(direction(k), pulled));
    });
  }

 private:
  [[nodiscard]] View direction(std::size_t k) const {
    return directions_[{k * origin_.size(), (k + 1) * origin_.size()}];
  }

  std::unique_ptr<Generator> network_;
  Vector origin_;
  Vector directions_;
  Vector weights_;
};

}  // namespace

GuideMaker::GuideMaker(const Problem& problem, Collective& collective)
    : problem_(problem),
      evaluator_(problem.shard->evaluator()),
      collective_(collective),
      start_(shared_start(problem, collective)),
      step_(1 / std::max(1e-300, 1.05 * whole_norm_square(*evaluator_, start_, collective))) {}

Vector GuideMaker::make() {
  constexpr int most_passes = 30;
  // Below the noise, so that the network has room to remove some.
  const double enough = 0.8 * problem_.noise->delta;
  Vector x = start_;
  Vector ahead = x;
  for (int pass = 0; pass < most_passes; ++pass) {
    Vector gradient(x.precision(), x.size());
    if (collective_.sum(evaluator_->sweep(ahead, gradient).residual_square) < enough * enough)
      break;
    sum_over(collective_, gradient);
    add_scaled_clipped(-step_, gradient, ahead, problem_.description().bounds);
    blend(1 + pass / (pass + 3.0), ahead, x);
    std::swap(x, ahead);
  }
  return x;
}

void write_subspace(const std::filesystem::path& path, const Subspace& subspace, const Shape& image,
                    std::size_t channels) {
  Hdf5File file = Hdf5File::create(path);
  file.set_number("subspace_version", subspace_version, true);
  file.set_number("channels", static_cast<double>(channels), true);
  file.set_text("shape", format_shape(image), true);
  file.write("origin", subspace.origin.shape, subspace.origin.values);
  file.write("directions", subspace.directions.shape, subspace.directions.values);
  file.close();
}

Subspace read_subspace(const std::filesystem::path& path, const Shape& image, std::size_t channels,
                       std::size_t weights) try {
  const Hdf5File file = Hdf5File::open(path);
  if (file.number_attribute("subspace_version") != subspace_version)
    throw Hdf5Error("it is no subspace of this release");
  const std::string shape = file.text_attribute("shape").value_or("");
  const double own_channels = file.number_attribute("channels").value_or(0);
  if (shape != format_shape(image) || own_channels != static_cast<double>(channels)) {
    throw input_error(
        "{}: this subspace was made for a network of {} channels and the shape {}, but the job has "
        "{} channels and {}; "
        "make one for this job with psgd_mpi pretrain",
        path.string(), own_channels, shape, channels, format_shape(image));
  }
  Subspace subspace{file.read("origin"), file.read("directions")};
  if (subspace.origin.shape != Shape{weights} || subspace.directions.values.empty() ||
      subspace.directions.shape.back() != weights)
    throw Hdf5Error("its sizes do not fit the network");
  return subspace;
} catch (const Hdf5Error& failure) {
  throw input_error("{}: cannot be read ({}); make it with psgd_mpi pretrain", path.string(),
                    failure.what());
}

std::unique_ptr<Generator> restrict_to(const Subspace& subspace, std::unique_ptr<Generator> network,
                                       Precision precision) {
  return std::make_unique<Restricted>(subspace, std::move(network), precision);
}

}  // namespace psgd
