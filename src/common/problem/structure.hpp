#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "problem/shard.hpp"

namespace psgd {

/// What a kind knows of its equations that helps to fit an image under a penalty.
struct Structure {
  /// So many lie along the first axis, each with an equal run of the equations to itself.
  std::size_t images = 1;

  /// From `fewest` images on, a worker should step on up to `most` of them at once.
  struct Company {
    std::size_t fewest = SIZE_MAX;
    std::size_t most = 1;
  } company;
  /// Equations are local along the first axis of the image, and not along its rows.
  bool is_local_in_depth = false;

  /// Each batch of an image's equations can stand for all of them. Local equation i is in the batch
  /// `places[i]` modulo their number, which may also be taken smaller.
  std::size_t batches = 1;
  std::vector<std::size_t> places;

  bool is_linear = false;
  /// Of one image's derivative, roughly.
  struct Norms {
    double square = 1;
    double column_square = 1;  ///< of a typical column
  };
  /// Only for a matrix with hardly a negative entry, whose equations together touch all of x.
  std::optional<Norms> norms;
  /// The data is x with its fine detail taken out.
  bool is_blur = false;
  /// The data is light from x, and nowhere negative, so multiplicative steps make sense.
  bool is_light = false;
  bool counts_photons = false;

  /// For each image, of one value and over the noise level of all; empty if that is not known.
  std::vector<double> model_errors;

  /// So many neighbouring values have noise in common, and are held out together.
  std::size_t held_out_run = 1;
  /// For an image so large that its weight is better sought on some of its equations; by their id.
  std::function<bool(std::size_t)> is_in_sample;

  [[nodiscard]] std::size_t image_of(const Shard& shard, std::size_t i) const {
    return shard.id(i) / (shard.description.equations / images);
  }
};

}  // namespace psgd
