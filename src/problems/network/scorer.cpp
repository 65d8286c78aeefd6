#include "network/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

// The sums of one set. The confusion matrix follows those of the three sets.
enum Sum : std::uint8_t {
  rows,
  squares,
  scaled_squares,
  correct,
  relative,
  relative_rows,
  misfit,
  misfit_rows,
  sum_count
};

constexpr std::size_t watched_training_rows = 4096;
constexpr std::size_t shown_samples = 2000;

}  // namespace

std::size_t decide(std::span<const double> outputs, bool by_magnitude) {
  return std::ranges::max_element(
             outputs, {}, [&](double value) { return by_magnitude ? std::abs(value) : value; }) -
         outputs.begin();
}

Scorer::Scorer(NetworkData own, bool by_magnitude, std::optional<Set> selects_on)
    : data(std::move(own)),
      by_magnitude_(by_magnitude),
      selects_on_(selects_on),
      shown_(data.samples.totals[test] > 0         ? test
             : data.samples.totals[validation] > 0 ? validation
                                                   : train),
      watched_{{{}, data.samples.sets[validation], data.samples.sets[test]}} {
  const std::vector<std::uint32_t>& training = data.samples.sets[train];

  const Random random(0, Purpose::probe);
  for (std::size_t first = 0; first < training.size(); first += stride()) {
    watched_[train].push_back(
        training[first + random.index(first, std::min(stride(), training.size() - first))]);
  }
}

std::size_t Scorer::stride() const {
  return std::max<std::size_t>(1, data.samples.totals[train] / watched_training_rows);
}

bool Scorer::has_confusion() const {
  return !data.samples.classes.empty() && data.samples.classes.size() <= 500;
}

void Scorer::for_each_score(View x, std::span<const std::uint32_t> chosen,
                            const std::function<void(std::size_t, const Score&)>& action) const {
  const Samples& samples = data.samples;
  const Affine& units = data.scaling.targets;
  const std::size_t width = samples.outputs();
  std::vector<double> target(width);
  std::vector<double> residual(width);
  if (chosen.empty()) return;
  first_layer(data, x, chosen, [&](Range batch, View sums) {
    const std::vector<double> outputs = to_doubles(data.layers.finish_batch(x, sums));
    for (std::size_t k = batch.begin; k < batch.end; ++k) {
      const std::span output(&outputs[(k - batch.begin) * width], width);
      Score score{residual};
      if (samples.classes.empty()) {
        samples.targets.rows.for_each_in(chosen[k],
                                         [&](std::size_t j, double value) { target[j] = value; });
      } else {
        for (std::size_t j = 0; j < width; ++j) target[j] = j == samples.labels[chosen[k]] ? 1 : 0;
        score.decision = decide(output, by_magnitude_);
      }
      for (std::size_t j = 0; j < width; ++j) {
        const double r = residual[j] = output[j] - target[j];
        const double y = target[j] / units.factor[j] + units.centre[j];
        score.scaled_square += r * r;
        score.square += r * r / (units.factor[j] * units.factor[j]);
        // What rounding leaves of a target that was zero.
        score.target_square += std::abs(y) > 1e-6 * std::abs(y - units.centre[j]) ? y * y : 0;
      }
      action(k, score);
    }
  });
}

void Scorer::add(Set set, std::size_t row, const Score& score, bool thorough,
                 Measurement& total) const {
  const Samples& samples = data.samples;
  double* sums = &total.sums[std::size_t{set} * sum_count];
  sums[rows] += 1;
  sums[squares] += score.square;
  sums[scaled_squares] += score.scaled_square;
  if (!samples.classes.empty() && score.decision == samples.labels[row]) sums[correct] += 1;
  const double relative_error =
      score.target_square > 0 ? std::sqrt(score.square / score.target_square) : 0;
  sums[misfit] += relative_error;
  sums[misfit_rows] += score.target_square > 0 ? 1 : 0;
  if (!thorough || set != shown_) return;
  if (has_confusion())
    total.sums[std::size_t{3} * sum_count + samples.labels[row] * samples.classes.size() +
               score.decision] += 1;
  if (score.target_square > 0 &&
      static_cast<std::uint64_t>(sums[rows]) % ceil_div(samples.totals[set], shown_samples) == 0) {
    total.samples.insert(total.samples.end(),
                         {static_cast<double>(samples.numbers[row]), relative_error});
  }
}

Measurement Scorer::measure(View x, bool thorough, Squares& first,
                            const ResidualAction& on_training_row) const {
  Measurement total{.is_partial = !thorough};
  const auto take = [&](Set set, std::size_t row, const Score& score) {
    add(set, row, score, thorough, total);
    if (set == train) on_training_row(row, score.scaled_residual);
  };
  const std::size_t classes = thorough && has_confusion() ? data.samples.classes.size() : 0;
  total.sums.resize(std::size_t{3} * sum_count + classes * classes);
  const std::vector<std::uint32_t>& training = data.samples.sets[train];
  const bool in_full = thorough && watched_[train].size() < training.size();
  for (const Set set : {train, validation, test}) {
    for_each_score(x, watched_[set], [&](std::size_t k, const Score& score) {
      if (set != train || !in_full) take(set, watched_[set][k], score);
      if (first[set].size() == k) first[set].push_back(score.square);
      if (first[set][k] == 0) return;
      total.sums[std::size_t{set} * sum_count + relative] +=
          std::sqrt(score.square / first[set][k]);
      total.sums[std::size_t{set} * sum_count + relative_rows] += 1;
    });
  }
  if (in_full)
    for_each_score(x, training,
                   [&](std::size_t k, const Score& score) { take(train, training[k], score); });
  const double to_all =
      training.empty() ? 0 : static_cast<double>(training.size()) / total.sums[rows];
  total.residual_square = to_all * total.sums[squares];
  total.weighted_square = to_all * total.sums[scaled_squares];
  return total;
}

Metrics Scorer::metrics(const Measurement& total) const {
  Metrics found;
  const auto outputs = static_cast<double>(data.samples.outputs());
  const bool classifies = !data.samples.classes.empty();
  for (const Set set : {train, validation, test}) {
    if (data.samples.totals[set] == 0) continue;
    const double* sums = &total.sums[std::size_t{set} * sum_count];
    const std::string name = set_names[set];
    if (classifies) found[name + "_accuracy"] = sums[correct] / sums[rows];
    found[name + "_rmse"] = std::sqrt(sums[squares] / sums[rows] / outputs);
    found[name + "_performance"] = 1 - sums[misfit] / std::max(1.0, sums[misfit_rows]);
    found[name + "_relative_residual"] = sums[relative] / std::max(1.0, sums[relative_rows]);
    if (set == selects_on_)
      found[selection_metric] = classifies ? 1 - sums[correct] / sums[rows]
                                           : std::sqrt(sums[scaled_squares] / sums[rows]);
  }
  return found;
}

void Scorer::attach(const Measurement& total, Attachments& attachments) const {
  const std::string name = set_names[shown_];
  const std::size_t classes = data.samples.classes.size();
  if (has_confusion()) {
    attachments.arrays[name + "/confusion"] = {
        {classes, classes},
        Vector::copy_of(view_of(total.sums)[{std::size_t{3} * sum_count, total.sums.size()}])};
  }
  attachments.arrays[name + "/sample_errors"] = {{total.samples.size() / 2, 2},
                                                 Vector::copy_of(view_of(total.samples))};
}

}  // namespace psgd
