#pragma once

#include "tomography/options.hpp"
#include "tomography/tomography.hpp"

namespace psgd {

/// What a few slices tell of all. A stack's pilot finds it, and its slabs are given it.
struct Calibration {
  std::optional<Draft::Misfit> misfit;
  std::optional<double> count_unit;
  std::optional<double> misfit_share;  ///< of the data's norm, by which the steps are tuned
};

/// What follows from the views once they are read: the noise, its weights, and the steps.
class TomographyDraft final : public DraftOf<TomographyShard> {
 public:
  TomographyDraft(const std::shared_ptr<TomographyShard>& own, TomographyOptions options)
      : DraftOf(own),
        shown_row(own->views.slices / 2),
        search_row(shown_row),
        options_(std::move(options)) {}

  void set_data(std::size_t i, std::span<const double> y) override;
  void study_data(Collective& collective) override;
  [[nodiscard]] double used_values(std::size_t i) const override;
  std::optional<Misfit> estimate_misfit(Collective& collective) override;
  void tune(std::optional<PriorTraits> prior, Collective& collective) override;
  void prepare_for_penalty(Collective& collective) override;
  [[nodiscard]] double weight_trace(std::size_t i) const override {
    return mean_gain_ * used_values(i);
  }

  [[nodiscard]] Array preview(const std::vector<double>& centers,
                              Collective& collective) const override;

  /// The attenuation is the logarithm of what the file holds.
  bool is_from_counts = false;
  std::shared_ptr<Calibration> calibration = std::make_shared<Calibration>();
  std::size_t shown_row;   ///< in the preview
  std::size_t search_row;  ///< in a cone, the middle of the rows on which a weight is sought
  std::map<std::string, Array> removed;  ///< from the middle slice, for the report
  /// On the file's detector: the place of the first pixel, and the width of each.
  struct {
    double first = 0;
    double width = 1;
  } file_pixels;

 private:
  /// For each slice, the mean over its views of what `of_view` gives.
  std::vector<double> slice_means(const std::function<double(std::size_t)>& of_view,
                                  Collective& collective) const;
  /// Returns the variance of each slice's noise, over the estimated one.
  std::vector<double> scale_counts(Collective& collective);

  Misfit misfit_of_sample(Collective& collective);
  void start_from_preview();
  void describe_volume(Structure& structure) const;

  TomographyOptions options_;
  std::vector<Sinogram> sample_;
  bool is_noise_estimated_ = false;
  double mean_gain_ = 1;
};

}  // namespace psgd
