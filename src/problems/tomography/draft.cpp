#include "tomography/draft.hpp"

#include <array>
#include <cmath>

#include "base/text.hpp"
#include "numerics/gaps.hpp"
#include "numerics/kernels.hpp"
#include "projection/compass.hpp"
#include "sinograms/filtered.hpp"
#include "sinograms/lost_views.hpp"
#include "tomography/figures.hpp"
#include "tomography/tuning.hpp"

namespace psgd {
namespace {

/// An edge's spectrum falls like 1 / f³. What lies beyond the finest detail, and so beyond any
/// image on this grid, is then a quarter of the power that is seen there.
double model_variance(double finest, double noise) { return 0.25 * std::max(0.0, finest - noise); }

}  // namespace

void TomographyDraft::set_data(std::size_t i, std::span<const double> y) {
  copy(view_of(y), shard.views.values[shard.views.extent(i)]);
}

void TomographyDraft::study_data(Collective& collective) {
  const Views& views = shard.views;
  for (const std::size_t slice : views.sampled_slices()) {
    sample_.push_back(views.whole(slice, collective));
    if (collective.is_root && slice == views.slices / 2)
      problem.presenter = scan_presenter(sample_.back(), shard.geometry_of(slice), removed);
  }
}

Array TomographyDraft::preview(const std::vector<double>& centers, Collective& collective) const {
  UsableViews usable(shard.views.whole(shard.views.slices / 2, collective), shard.geometry);
  Geometry& geometry = usable.geometry;
  const Shape shape{centers.size(), geometry.size, geometry.size};
  require_memory(6 * claimed_count(shape), "a preview of " + format_shape(shape));
  Array pages{shape, Vector(Precision::f32, element_count(shape))};
  for (std::size_t first = 0; const double center : centers) {
    geometry.center = (center - file_pixels.first) / file_pixels.width;
    if (!geometry.has_axis_in_reach())
      throw input_error("the centre {:g} lies far off the detector; give it in the file's pixels",
                        center);
    const Vector image = filtered_back_projection(usable.whole, geometry);
    copy(image, pages.values[{first, first + image.size()}]);
    first += image.size();
  }
  return pages;
}

double TomographyDraft::used_values(std::size_t i) const {
  return static_cast<double>(shard.values_in(i) -
                             count_gaps(shard.views.values[shard.views.extent(i)]));
}

std::optional<Draft::Misfit> TomographyDraft::estimate_misfit(Collective& collective) {
  if (misfit_) return misfit_;
  const auto is_empty = [](const Sinogram& own) {
    return count_gaps(view_of(own.values)) == own.values.size();
  };
  const auto used =
      std::max(1.0, static_cast<double>(std::ranges::count_if(sample_, std::not_fn(is_empty))));
  std::array<double, 2> variances{};
  for (std::size_t k = 0; k < sample_.size() && collective.is_root; ++k) {
    variances[0] += noise_variance(sample_[k], shard.geometry) / used;
    variances[1] += finest_power(sample_[k].values, shard.views.detectors) / used;
  }
  collective.reduce(variances);
  return misfit_ = {std::sqrt(variances[0]), std::sqrt(model_variance(variances[1], variances[0]))};
}

void TomographyDraft::tune(std::optional<PriorTraits> prior) {
  if (prior && prior->is_penalty) return;
  if (const auto ramp = options_.ramp_or(tune_tomography(shard.geometry, prior, problem)))
    mean_gain_ = shard.set_ramp(*ramp);
}

std::vector<double> TomographyDraft::slice_means(const std::function<double(std::size_t)>& of_view,
                                                 Collective& collective) const {
  const Views& views = shard.views;
  std::vector<double> means(views.slices);
  for (std::size_t i = 0; i < shard.size(); ++i)
    means[views.places[i].slice] += of_view(i) / static_cast<double>(views.views);
  collective.reduce(means);
  return means;
}

std::vector<double> TomographyDraft::scale_counts(Collective& collective) {
  std::vector<double> values(shard.views.detectors);
  std::vector<double> means = slice_means(
      [&](std::size_t i) {
        shard.count_variances(i, values);
        return std::reduce(values.begin(), values.end()) / std::max(1.0, used_values(i));
      },
      collective);
  // The noise was estimated on these.
  const std::set<std::size_t> sampled = shard.views.sampled_slices();
  double mean = 0;
  for (const std::size_t slice : sampled)
    mean += means[slice] / static_cast<double>(sampled.size());
  shard.count_unit = mean > 0 ? 1 / mean : 1;
  for (double& own : means) own *= shard.count_unit;
  return means;
}

// It saves up to a fifth of the epochs, and a penalty's minimiser does not depend on it. What a
// short arc or a narrow detector does not see, it would fill with streaks.
void TomographyDraft::start_from_preview() {
  if (options_.has_start || shard.views.slices > 1 || description.frame ||
      shard.views.detectors < 16 || Compass(shard.geometry.angles).arc() < 170 * degree)
    return;
  problem.start = [geometry = shard.geometry_of(0), sinogram = sample_.front(), own = description] {
    // Blurred by a pixel, or the first steps would go into removing its noise.
    UsableViews usable(sinogram, geometry);
    Geometry& inner = usable.geometry;
    const Sinogram blurred = convolved(usable.whole, {0.0625, 0.25, 0.375, 0.25, 0.0625});
    inner.detectors = blurred.detectors;
    inner.center -= 2;
    Vector x = converted(filtered_back_projection(blurred, inner), own.precision);
    clip(x, own.bounds);
    own.clip_each(x, {0, x.size()});
    return x;
  };
}

void TomographyDraft::prepare_for_penalty(Collective& collective) {
  if (collective.is_root) start_from_preview();
  const NoiseModel model = options_.noise_model;
  const bool counts =
      model == NoiseModel::counts || (model == NoiseModel::automatic && is_from_counts);
  const bool is_estimated = misfit_.has_value();
  const Misfit misfit = *estimate_misfit(collective);
  const double noise = misfit.noise * misfit.noise;
  const std::vector<double> shares =
      counts ? scale_counts(collective) : std::vector(shard.views.slices, 1.0);
  std::vector<double> model_errors = slice_means(
      [&](std::size_t i) {
        return finest_power(to_doubles(shard.views.values[shard.views.extent(i)]),
                            shard.views.detectors);
      },
      collective);
  // The model's own error does not fall with more photons, so it limits how much a ray can count.
  const double total = noise + misfit.model * misfit.model;
  for (std::size_t slice = 0; slice < shares.size(); ++slice) {
    const double variance = model_variance(model_errors[slice], noise * shares[slice]);
    if (counts && noise > 0) shard.model_variances.push_back(variance / total);
    model_errors[slice] = is_estimated && noise > 0 ? std::sqrt(variance / noise) : 0;
  }
  if (!shard.model_variances.empty()) {
    shard.count_unit *= noise / total;
    problem.notes.emplace_back("each ray is weighted by the photons that got through");
  }
  problem.facts["noise_model"] = counts ? "counts" : "constant";
  const Geometry& scan = shard.geometry;
  const auto views = static_cast<double>(shard.views.views);
  // A ray's weight falls linearly over one pixel, so its mean square is 2/3 of the peak's.
  const double column_square = 2.0 / 3 * views * scan.pixel * scan.pixel / scan.ray_spacing();
  problem.structure = {
      .images = shard.views.slices,
      .batches = shard.views.batches,
      .is_linear = true,
      .norms = {{views * scan.view_norm_square(), column_square}},
      .model_errors = std::move(model_errors),
      // The projector interpolates, so a lone ray would be foretold by its neighbours' streaks.
      .held_out_run = 2};
  for (std::size_t i = 0; i < shard.size(); ++i)
    problem.structure.places.push_back(shard.views.ranks[shard.view(i)]);
}

}  // namespace psgd
