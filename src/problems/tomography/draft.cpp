#include "tomography/draft.hpp"

#include <array>
#include <cmath>

#include "base/text.hpp"
#include "numerics/gaps.hpp"
#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"
#include "projection/compass.hpp"
#include "projection/stack_projector.hpp"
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
  if (problem.lessons) return;
  for (const std::size_t slice : views.sampled_slices()) {
    sample_.push_back(views.whole(slice, collective));
    if (collective.is_root && slice == views.slices / 2)
      problem.presenter =
          scan_presenter(sample_.back(), shard.geometry_of(slice), shard.cone, removed);
  }
}

Array TomographyDraft::preview(const std::vector<double>& centers, Collective& collective) const {
  UsableViews usable(shard.views.whole(shown_row, collective), shard.geometry);
  std::vector<Sinogram> rows;
  for (std::size_t row = 0; shard.cone && row < shard.views.slices; ++row) {
    const Sinogram all = filled(shard.views.whole(row, collective));
    Sinogram& own = rows.emplace_back(usable.views.size(), all.detectors);
    for (std::size_t k = 0; k < own.views; ++k)
      std::ranges::copy(all.row(usable.views[k]), own.row(k).begin());
  }
  Geometry& geometry = usable.geometry;
  const Shape shape{centers.size(), geometry.size, geometry.size};
  require_memory(6 * claimed_count(shape), "a preview of " + format_shape(shape));
  Array pages{shape, Vector(Precision::f32, element_count(shape))};
  for (std::size_t first = 0; const double center : centers) {
    geometry.center = (center - file_pixels.first) / file_pixels.width;
    if (!geometry.has_axis_in_reach())
      throw input_error("the centre {:g} lies far off the detector; give it in the file's pixels",
                        center);
    const Vector image =
        shard.cone ? feldkamp_slice(rows, geometry, *shard.cone, static_cast<double>(shown_row))
                   : filtered_back_projection(usable.whole, geometry);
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
  is_noise_estimated_ = true;
  return misfit_of_sample(collective);
}

Draft::Misfit TomographyDraft::misfit_of_sample(Collective& collective) {
  if (calibration->misfit) return *calibration->misfit;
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
  return calibration->misfit.emplace(
      Misfit{std::sqrt(variances[0]), std::sqrt(model_variance(variances[1], variances[0]))});
}

void TomographyDraft::tune(std::optional<PriorTraits> prior, Collective& collective) {
  if (prior && prior->is_penalty) return;
  const Noise noise = problem.noise.value_or(Noise{});
  if (!calibration->misfit_share)
    calibration->misfit_share =
        problem.data_norm > 0 ? noise.misfit_ratio * noise.delta / problem.data_norm : 0;
  if (const auto ramp = options_.ramp_or(
          tune_tomography(shard, *calibration->misfit_share, prior, problem.defaults)))
    mean_gain_ = shard.set_ramp(*ramp);
  // A batch that takes only some of the rows abreast would cost as much as one that takes all.
  const auto abreast =
      static_cast<double>(std::ranges::max(shard.groups(), {}, &Group::abreast).abreast);
  problem.defaults.local_steps *= static_cast<std::size_t>(collective.max(abreast));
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
  if (!calibration->count_unit) calibration->count_unit = mean > 0 ? 1 / mean : 1;
  shard.count_unit = *calibration->count_unit;
  for (double& own : means) own *= shard.count_unit;
  return means;
}

// It saves up to a fifth of the epochs, and a penalty's minimiser does not depend on it. What a
// short arc or a narrow detector does not see, it would fill with streaks.
void TomographyDraft::start_from_preview() {
  // Only the root of a single slice or of a slab has all the data. Under a budget, a slab's start
  // would show against its pilot's.
  const bool has_data =
      problem.lessons ? !options_.has_budget : shard.views.slices == 1 && !problem.stack;
  if (options_.has_start || !has_data || shard.cone || description.frame ||
      shard.views.detectors < 16 || Compass(shard.geometry.angles).arc() < least_whole_arc)
    return;
  problem.start = [&scan = shard,
                   single = problem.lessons ? std::nullopt : std::optional(sample_.front())] {
    const Description& own = scan.description;
    Vector x(own.precision, own.unknowns);
    for (std::size_t slice = 0; slice < scan.views.slices; ++slice) {
      // Blurred by a pixel, or the first steps would go into removing its noise.
      UsableViews usable(single ? *single : scan.views.own_part(slice), scan.geometry_of(slice));
      Geometry& inner = usable.geometry;
      const Sinogram blurred = convolved(usable.whole, binomial_taps());
      inner.detectors = blurred.detectors;
      inner.center -= 2;
      copy(filtered_back_projection(blurred, inner), x[scan.extent_of(slice)]);
    }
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
  const Misfit misfit = misfit_of_sample(collective);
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
    model_errors[slice] = is_noise_estimated_ && noise > 0 ? std::sqrt(variance / noise) : 0;
  }
  // Where the beam is weak, or the object thick, slices are noisier than those that were sampled.
  if (counts && noise > 0 && is_noise_estimated_ && problem.noise)
    problem.noise->misfit_ratio = std::sqrt(mean_of(shares) + misfit.model * misfit.model / noise);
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
      // Not with a tilt so steep that few slices have one centre.
      .company = {std::abs(shard.axis.tilt) < 0.01 && !(problem.stack && shard.axis.tilt != 0)
                      ? StackProjector::fewest_slices
                      : SIZE_MAX,
                  StackProjector::most_slices},
      .batches = shard.views.batches,
      .is_linear = true,
      .norms = {{views * scan.view_norm_square(), column_square}},
      .model_errors = std::move(model_errors),
      // The projector interpolates, so a lone ray would be foretold by its neighbours' streaks.
      .held_out_run = 2};
  for (std::size_t i = 0; i < shard.size(); ++i)
    problem.structure.places.push_back(shard.views.ranks[shard.view(i)]);
  if (shard.cone) describe_volume(problem.structure);
}

void TomographyDraft::describe_volume(Structure& structure) const {
  const Views& views = shard.views;
  structure.images = 1;
  structure.is_local_in_depth = true;
  // The rows share a voxel as the detectors share a pixel.
  structure.norms->square = static_cast<double>(views.views) * shard.view_norm_square();
  structure.norms->column_square *= 2.0 / 3 / shard.geometry.ray_spacing();
  // Rows of air have none, and must not thin out that of the object.
  std::vector<double> squares = structure.model_errors;
  multiply(view_of(structure.model_errors), view_of(squares));
  const double sum = std::reduce(squares.begin(), squares.end());
  structure.model_errors = {sum > 0 ? std::sqrt(squared_norm(view_of(squares)) / sum) : 0};
  // Enough for the inner ones to have all their neighbours, also for the penalty.
  constexpr std::size_t searched = 16;
  if (views.slices <= 2 * searched) return;
  const std::size_t first =
      std::clamp(search_row, searched / 2, views.slices - searched / 2) - searched / 2;
  structure.is_in_sample = [first, count = views.views](std::size_t id) {
    return id / count - first < searched;
  };
}

}  // namespace psgd
