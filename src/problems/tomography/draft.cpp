#include "tomography/draft.hpp"

#include <array>
#include <cmath>

#include "numerics/gaps.hpp"
#include "problem/preview.hpp"
#include "tomography/tuning.hpp"

namespace psgd {

void TomographyDraft::set_data(std::size_t i, std::span<const double> y) {
  copy(view_of(y), shard.views.values[shard.views.extent(i)]);
}

void TomographyDraft::study_data(Collective& collective) {
  const Views& views = shard.views;
  sample_ = views.sample(collective);
  if (!collective.is_root) return;
  const Sinogram shown = filled(sample_[sample_.size() / 2], views.detectors);
  problem.presenter = std::make_shared<DataPreview>(
      Array{{views.views, views.detectors}, converted(view_of(shown), Precision::f32)});
}

double TomographyDraft::used_values(std::size_t i) const {
  return static_cast<double>(shard.values_in(i) -
                             count_gaps(shard.views.values[shard.views.extent(i)]));
}

std::optional<Draft::Misfit> TomographyDraft::estimate_misfit(Collective& collective) {
  if (misfit_) return misfit_;
  std::array<double, 2> variances{};
  for (std::size_t k = 0; k < sample_.size() && collective.is_root; ++k) {
    variances[0] +=
        noise_variance(sample_[k], shard.geometry) / static_cast<double>(sample_.size());
    variances[1] +=
        finest_power(sample_[k], shard.views.detectors) / static_cast<double>(sample_.size());
  }
  collective.reduce(variances);
  // An edge's spectrum falls like 1 / f³. What lies beyond the finest detail, and so beyond any
  // image on this grid, is then a quarter of the power that is seen there.
  return misfit_ = {std::sqrt(variances[0]),
                    std::sqrt(0.25 * std::max(0.0, variances[1] - variances[0]))};
}

void TomographyDraft::tune(std::optional<PriorTraits> prior) {
  if (prior && prior->is_penalty) return;
  if (const auto ramp = options_.ramp_or(tune_tomography(shard.geometry, prior, problem)))
    mean_gain_ = shard.set_ramp(*ramp);
}

// The model's own error does not fall with more photons, so it limits how much a ray can count.
void TomographyDraft::weigh_counts(Collective& collective) {
  const Misfit misfit = *estimate_misfit(collective);
  std::array<double, 2> sum_and_count{};
  std::vector<double> variances(shard.views.detectors);
  for (std::size_t i = 0; i < shard.size(); ++i) {
    shard.count_variances(i, variances);
    sum_and_count[0] += std::reduce(variances.begin(), variances.end());
    sum_and_count[1] += used_values(i);
  }
  collective.reduce(sum_and_count);
  const double share =
      misfit.noise > 0 ? std::pow(misfit.noise / std::hypot(misfit.noise, misfit.model), 2) : 0;
  shard.variance = {share * sum_and_count[1] / sum_and_count[0], 1 - share};
  problem.notes.emplace_back("each ray is weighted by the photons that got through");
}

void TomographyDraft::prepare_for_penalty(Collective& collective) {
  const NoiseModel model = options_.noise_model;
  const bool counts =
      model == NoiseModel::counts || (model == NoiseModel::automatic && is_from_counts);
  if (counts) weigh_counts(collective);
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
      // The projector interpolates, so a lone ray would be foretold by its neighbours' streaks.
      .held_out_run = 2};
  for (std::size_t i = 0; i < shard.size(); ++i)
    problem.structure.places.push_back(shard.views.ranks[shard.view(i)]);
}

}  // namespace psgd
