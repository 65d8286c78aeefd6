#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "generators/unet.hpp"
#include "problem/draft.hpp"

// A pretrained U-net corrects a rough reconstruction, its guide. Its weights then move only within
// the main directions of their path during pretraining.
namespace psgd {

struct Subspace {
  Array origin;      ///< the weights after pretraining
  Array directions;  ///< orthonormal rows
};

/// Up to 30 accelerated gradient steps on all equations, the same on every rank.
class GuideMaker {
 public:
  GuideMaker(const Problem& problem, Collective& collective);
  /// For the data that the problem holds now.
  Vector make();

 private:
  const Problem& problem_;
  std::unique_ptr<Evaluator> evaluator_;
  Collective& collective_;
  Vector start_;
  double step_;
};

/// Trains on synthetic ellipses, whose data replaces that of `draft`. It tells `progress` the
/// step and the error relative to the guides'.
Subspace pretrain(Draft& draft, const GeneratorOptions& options, std::size_t steps,
                  Collective& collective, const std::function<void(std::size_t, double)>& progress);

void write_subspace(const std::filesystem::path& path, const Subspace& subspace, const Shape& image,
                    std::size_t channels);
/// Refuses one that was made for another network or shape.
Subspace read_subspace(const std::filesystem::path& path, const Shape& image, std::size_t channels,
                       std::size_t weights);

/// c ↦ network(origin + directionsᵀ c)
std::unique_ptr<Generator> restrict_to(const Subspace& subspace, std::unique_ptr<Generator> network,
                                       Precision precision);

}  // namespace psgd
