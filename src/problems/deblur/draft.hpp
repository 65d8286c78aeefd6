#pragma once

#include "deblur/deblur.hpp"
#include "deblur/options.hpp"

namespace psgd {

/// What follows from the image once it is read: bounds, the start, the noise and its weights.
class DeblurDraft final : public DraftOf<DeblurShard> {
 public:
  DeblurDraft(const std::shared_ptr<DeblurShard>& own, NoiseModel noise_model)
      : DraftOf(own), noise_model_(noise_model) {}

  void set_data(std::size_t i, std::span<const double> y) override;
  void study_data(Collective& collective) override;
  [[nodiscard]] double used_values(std::size_t i) const override {
    return static_cast<double>(shard.values_in(i) - shard.gaps[i]);
  }
  std::optional<Misfit> estimate_misfit(Collective& collective) override;
  void prepare_for_penalty(Collective& collective) override;

 private:
  /// Only the root gets it, for the start and for the report.
  [[nodiscard]] Array whole_image(Collective& collective) const;
  [[nodiscard]] bool has_value(bool (*test)(double), Collective& collective) const;
  void weigh_counts(Collective& collective);

  NoiseModel noise_model_;
  bool has_negative_ = false;
};

}  // namespace psgd
