#pragma once

#include "numerics/fourier.hpp"
#include "tomography/tomography.hpp"

namespace psgd {

/// What all beams share: the weights, and passes over a bunch of rows that have the same views.
class ScanEvaluator : public Evaluator {
 public:
  explicit ScanEvaluator(const TomographyShard& own) : Evaluator(own), own_(own) {}

  bool forward(std::size_t i, View x, std::span<double> out) final;
  bool add_adjoint(std::size_t i, View x, std::span<const double> w, MutableView out) final;
  void weigh(std::size_t i, std::span<double> r) final;

  std::optional<std::size_t> forward_all(View x, const Take& take) final;
  Measurement sweep(View x, MutableView gradient) final;
  std::size_t add_responses(std::span<const std::size_t> equations, View x, const Response& respond,
                            MutableView out) final;
  std::size_t add_responses_in_company(std::span<const std::size_t> equations, View x,
                                       const Response& respond, MutableView out) final;

 protected:
  /// Gets F_i(x) with its gaps zeroed, and leaves in it what is to be projected back.
  using Visit = std::function<void(std::size_t i, std::span<double> values)>;
  enum class Company : std::uint8_t { none, if_faster, always };

  /// Enough to pay for loading the image, and few enough for their values to stay in the cache.
  static constexpr std::size_t views_a_pass = 64;

  /// Visits the equations, and adds the back-projection to `out` unless that is empty.
  virtual void pass(std::span<const std::size_t> equations, View x, MutableView out,
                    Company company, const Visit& visit) = 0;
  virtual void back_project(std::size_t i, std::span<const double> w, MutableView out) = 0;

  /// How many of the first equations belong to one view, each in another row of one group.
  [[nodiscard]] std::size_t abreast(std::span<const std::size_t> equations) const;

  const TomographyShard& own_;

 private:
  std::size_t add_responses(std::span<const std::size_t> equations, View x, const Response& respond,
                            MutableView out, Company company);
  [[nodiscard]] std::vector<std::size_t> all_equations() const;

  Fourier fourier_;
};

/// For parallel and fan beams.
std::unique_ptr<Evaluator> slice_evaluator(const TomographyShard& shard);
std::unique_ptr<Evaluator> cone_evaluator(const TomographyShard& shard);

}  // namespace psgd
