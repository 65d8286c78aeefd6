#pragma once

#include "variation/parts.hpp"
#include "variation/proximal.hpp"
#include "variation/scales.hpp"

namespace psgd {

/// One run of values in each `period` of them, at a random place.
struct HoldOut {
  std::size_t period = 20;
  std::uint64_t seed = 0;
};

/// What both halves of the method know before the first step.
struct PenalisedFit {
  Grid grid;
  std::vector<Part> parts;
  std::vector<Scales> scales;  ///< of each image
  HoldOut hold_out;
  /// The job's own values; the search finds the others.
  std::optional<double> weight;
  std::optional<double> rounding;
  double tolerance = 0;  ///< of the last descent
  /// For each unknown. If it is empty, the workers find them, or use one for all.
  Vector curvatures;
  bool tries_multiplicative = false;
  bool is_part_of_stack = false;  ///< as its pilot, or a slab
  bool is_blur = false;
  bool counts_photons = false;
  bool keeps_order = false;  ///< of the images' legs, so that the history repeats too

  /// Whether a worker steps on several of its own images at once. It depends on no course of a run,
  /// so the rounding does not either.
  struct Company {
    std::size_t most = 1;
    bool searches = false;
  };
  std::vector<Company> company;  ///< for each worker

  void choose_company(Structure::Company wanted, std::size_t workers) {
    std::vector<std::size_t> images(workers);
    std::vector<std::size_t> searches(workers);
    for (std::size_t image = 0; image < scales.size(); ++image) {
      if (parts[image].is_shared()) continue;
      ++images[parts[image].members.front().worker];
      searches[parts[image].members.front().worker] += scales[image].searches(image) ? 1 : 0;
    }
    for (std::size_t worker = 0; worker < workers; ++worker)
      company.push_back(
          {images[worker] >= wanted.fewest ? wanted.most : 1, searches[worker] >= wanted.fewest});
  }

  /// Where an image lies in x.
  [[nodiscard]] Range extent(std::size_t image) const {
    return {image * grid.size(), (image + 1) * grid.size()};
  }
  /// The part on which an image's weight is sought.
  [[nodiscard]] std::size_t sample_of(std::size_t image) const {
    return parts.size() - scales.size() + image;
  }
};

}  // namespace psgd
