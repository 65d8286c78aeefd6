#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.hpp"
#include "sinograms/sinogram.hpp"

// High differences of a sinogram are noise, except where an edge passes. Patches with an edge stand
// out by their energy and are left out. Noise grows with attenuation, so patches are compared only
// with those of a like level.
namespace psgd {
namespace {

using Taps = std::vector<double>;

struct Patch {
  double level;
  double energy;
};

/// `order` sorts the views by angle.
std::vector<Patch> patches_of(const Sinogram& sinogram, const std::vector<std::size_t>& order,
                              const Taps& down, const Taps& across) {
  constexpr std::size_t height = 5;
  constexpr std::size_t width = 5;
  const std::size_t detectors = sinogram.detectors;
  std::vector<Patch> patches;
  const std::size_t rows = std::min(height, order.size() + 1 - std::min(order.size(), down.size()));
  for (std::size_t top = 0; top + rows + down.size() <= order.size() + 1; top += rows) {
    for (std::size_t left = 0; left + width + across.size() <= detectors + 1; left += width) {
      Patch patch{0, 0};
      double count = 0;
      for (std::size_t k = 0; k < rows * width; ++k) {
        double difference = 0;
        for (std::size_t i = 0; i < down.size(); ++i) {
          const double* values = &sinogram.row(order[top + k / width + i])[left + k % width];
          difference += down[i] * std::inner_product(across.begin(), across.end(), values, 0.0);
        }
        if (std::isnan(difference)) continue;
        patch.level += sinogram(order[top + k / width], left + k % width);
        patch.energy += difference * difference;
        ++count;
      }
      if (2 * count > static_cast<double>(rows * width))
        patches.push_back({patch.level / count, patch.energy / count});
    }
  }
  return patches;
}

/// The mean of the lowest cluster.
double quiet_energy(std::vector<Patch> patches) {
  std::ranges::sort(patches, {}, &Patch::energy);
  double mean = patches[patches.size() / 4].energy;
  for (int round = 0; round < 20; ++round) {
    const auto end = std::ranges::upper_bound(patches, 2 * mean, {}, &Patch::energy);
    mean = std::transform_reduce(patches.begin(), end, 0.0, std::plus<>(),
                                 [](Patch patch) { return patch.energy; }) /
           static_cast<double>(end - patches.begin());
  }
  return mean;
}

/// For each of `classes` levels.
std::vector<double> energies(std::vector<Patch> patches, std::size_t classes) {
  std::ranges::sort(patches, {}, &Patch::level);
  std::vector<double> found(classes, HUGE_VAL);
  const auto boundary = [&](std::size_t k) {
    return patches.begin() + static_cast<std::ptrdiff_t>(patches.size() * k / classes);
  };
  for (std::size_t k = 0; k < classes && patches.size() >= classes; ++k)
    found[k] = quiet_energy({boundary(k), boundary(k + 1)});
  return found;
}

}  // namespace

double noise_variance(const Sinogram& sinogram, const Geometry& geometry) {
  std::vector<std::size_t> order(geometry.angles.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t view) { return geometry.angles[view]; });
  // What the same procedure gives for noise of variance 1.
  const std::size_t unit_views = std::min<std::size_t>(order.size(), 64);
  Sinogram unit(unit_views, 2048);
  unit.values = Random(0, Purpose::probe).normals(unit.values.size(), 1);
  std::vector<std::size_t> unit_order(unit_views);
  std::iota(unit_order.begin(), unit_order.end(), 0);

  const std::size_t classes = std::clamp<std::size_t>(sinogram.values.size() / 4000, 1, 4);
  const Taps none{1};
  const Taps second{1, -2, 1};
  const Taps third{1, -3, 3, -1};
  std::vector<double> least(classes, HUGE_VAL);
  for (const auto& [down, across] :
       {std::pair(none, third), std::pair(third, none), std::pair(second, second)}) {
    const std::vector<double> found = energies(patches_of(sinogram, order, down, across), classes);
    const double scale = energies(patches_of(unit, unit_order, down, across), 1)[0];
    for (std::size_t k = 0; k < classes && std::isfinite(scale); ++k)
      least[k] = std::min(least[k], found[k] / scale);
  }
  const double variance = std::reduce(least.begin(), least.end()) / static_cast<double>(classes);
  return std::isfinite(variance) ? variance : 0;
}

double finest_power(std::span<const double> values, std::size_t detectors) {
  const Taps sixth{1, -6, 15, -20, 15, -6, 1};
  double sum = 0;
  double count = 0;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (k % detectors + sixth.size() > detectors) continue;
    const double difference = std::inner_product(sixth.begin(), sixth.end(), &values[k], 0.0);
    if (std::isnan(difference)) continue;
    sum += difference * difference;
    ++count;
  }
  return sum / std::max(1.0, count) /
         std::inner_product(sixth.begin(), sixth.end(), sixth.begin(), 0.0);
}

}  // namespace psgd
