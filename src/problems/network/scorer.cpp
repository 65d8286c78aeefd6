#include "network/scorer.hpp"

#include <algorithm>
#include <cmath>

#include "numerics/kernels.hpp"

namespace psgd {
namespace {

// The sums of one set. After those of the three sets come those of the held-out rows.
enum Sum : std::uint8_t {
  rows,
  squares,
  scaled_squares,
  correct,
  relative,
  relative_rows,
  misfit,
  misfit_rows,
  log_losses,
  sum_count
};
constexpr std::size_t held_sums = std::size_t{3} * sum_count;
constexpr std::size_t routine_sums = held_sums + sum_count;

constexpr std::size_t watched_training_rows = 4096;
constexpr std::size_t shown_samples = 2000;
constexpr std::size_t odds_bins = 4096;

/// Bins are 0.4% of the log odds wide, so few pairs of rows tie.
std::size_t bin_of(double log_odds) {
  constexpr double middle = odds_bins / 2.0;
  return static_cast<std::size_t>(
      std::clamp(middle + 230 * std::asinh(100 * log_odds), 0.0, 2 * middle - 1));
}

/// The chance that a row of the second class gets higher odds than one of the first.
double area_under_roc(std::span<const double> first, std::span<const double> second) {
  double below = 0;
  double wins = 0;
  for (std::size_t bin = 0; bin < first.size(); below += first[bin++])
    wins += second[bin] * (below + first[bin] / 2);
  return wins / (below * std::reduce(second.begin(), second.end()));
}

}  // namespace

std::size_t decide(std::span<const double> outputs, bool by_magnitude) {
  return std::ranges::max_element(
             outputs, {}, [&](double value) { return by_magnitude ? std::abs(value) : value; }) -
         outputs.begin();
}

Scorer::Scorer(NetworkData own, bool by_magnitude, std::optional<Set> selects_on,
               std::vector<bool> own_held_out)
    : data(std::move(own)),
      held_out(std::move(own_held_out)),
      by_magnitude_(by_magnitude),
      selects_on_(selects_on),
      shown_(data.samples.totals[test] > 0         ? test
             : data.samples.totals[validation] > 0 ? validation
                                                   : train),
      watched_{{{}, data.samples.sets[validation], data.samples.sets[test]}} {
  const std::vector<std::uint32_t>& training = data.samples.sets[train];

  for (std::size_t k = 0; k < held_out.size(); ++k) {
    if (held_out[k]) held_rows_.push_back(training[k]);
  }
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

bool Scorer::has_probabilities() const {
  return !data.samples.classes.empty() && data.layers.output.kind == Activation::Kind::softmax;
}

Range Scorer::details(std::size_t set) const {
  const std::size_t classes = data.samples.classes.size();
  const std::size_t size =
      classes == 0 ? data.samples.outputs() : 2 * classes + (classes == 2 ? 2 * odds_bins : 0);
  return {routine_sums + set * size, routine_sums + (set + 1) * size};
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
        if (has_probabilities()) score.log_loss = -std::log(output[samples.labels[chosen[k]]]);
        if (width == 2)
          score.log_odds =
              has_probabilities() ? std::log(output[1] / output[0]) : output[1] - output[0];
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
  sums[log_losses] += score.log_loss;
  if (!samples.classes.empty() && score.decision == samples.labels[row]) sums[correct] += 1;
  const double relative_error =
      score.target_square > 0 ? std::sqrt(score.square / score.target_square) : 0;
  sums[misfit] += relative_error;
  sums[misfit_rows] += score.target_square > 0 ? 1 : 0;
  if (thorough) add_details(set, row, score, total);
  if (!thorough || set != shown_) return;
  if (score.target_square > 0 &&
      static_cast<std::uint64_t>(sums[rows]) % ceil_div(samples.totals[set], shown_samples) == 0) {
    total.samples.insert(total.samples.end(),
                         {static_cast<double>(samples.numbers[row]), relative_error});
  }
}

void Scorer::add_details(Set set, std::size_t row, const Score& score, Measurement& total) const {
  double* own = &total.sums[details(set).begin];
  const std::size_t classes = data.samples.classes.size();
  if (classes == 0) {
    for (std::size_t k = 0; k < score.scaled_residual.size(); ++k)
      own[k] += std::pow(score.scaled_residual[k] / data.scaling.targets.factor[k], 2);
    return;
  }
  const std::size_t label = data.samples.labels[row];
  own[2 * label] += 1;
  own[2 * label + 1] += score.decision == label ? 1 : 0;
  if (classes == 2 && !std::isnan(score.log_odds))
    own[2 * classes + label * odds_bins + bin_of(score.log_odds)] += 1;
  if (set == shown_ && has_confusion())
    total.sums[details(test).end + label * classes + score.decision] += 1;
}

Measurement Scorer::measure(View x, bool thorough, Squares& first,
                            const ResidualAction& on_training_row) const {
  Measurement total{.is_partial = !thorough};
  const auto take = [&](Set set, std::size_t row, const Score& score) {
    add(set, row, score, thorough, total);
    if (set == train) on_training_row(row, score.scaled_residual);
  };
  const std::size_t classes = thorough && has_confusion() ? data.samples.classes.size() : 0;
  total.sums.resize((thorough ? details(test).end : routine_sums) + classes * classes);
  for_each_score(x, held_rows_, [&](std::size_t /*k*/, const Score& score) {
    total.sums[held_sums + rows] += 1;
    total.sums[held_sums + scaled_squares] += score.scaled_square;
    total.sums[held_sums + log_losses] += score.log_loss;
  });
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
    if (has_probabilities()) found[name + "_log_loss"] = sums[log_losses] / sums[rows];
    found[name + "_rmse"] = std::sqrt(sums[squares] / sums[rows] / outputs);
    found[name + "_performance"] = 1 - sums[misfit] / std::max(1.0, sums[misfit_rows]);
    found[name + "_relative_residual"] = sums[relative] / std::max(1.0, sums[relative_rows]);
    if (set == selects_on_)
      found[selection_metric] = classifies ? 1 - sums[correct] / sums[rows]
                                           : std::sqrt(sums[scaled_squares] / sums[rows]);
  }
  return found;
}

double Scorer::loss(const Measurement& total) const {
  const std::size_t first = total.sums[held_sums + rows] > 0      ? held_sums
                            : data.samples.totals[validation] > 0 ? std::size_t{sum_count}
                                                                  : 0;
  return total.sums[first + (data.has_log_loss ? log_losses : scaled_squares)] /
         total.sums[first + rows];
}

void Scorer::attach_details(Set set, const Measurement& total, Attachments& attachments) const {
  const std::string name = set_names[set];
  const auto own = std::span(total.sums).subspan(details(set).begin, details(set).size());
  const std::size_t classes = data.samples.classes.size();
  std::vector<double> figures(data.samples.outputs());
  for (std::size_t k = 0; k < figures.size(); ++k)
    figures[k] = classes > 0 ? own[2 * k + 1] / own[2 * k]
                             : std::sqrt(own[k] / static_cast<double>(data.samples.totals[set]));
  attachments.arrays[name + (classes > 0 ? "/recall" : "/target_rmse")] = Array::of(figures);
  if (classes == 2 && own[0] > 0 && own[2] > 0)
    attachments.arrays[name + "/auc"] =
        Array::of({area_under_roc(own.subspan(4, odds_bins), own.last(odds_bins))});
}

void Scorer::attach(const Measurement& total, Attachments& attachments) const {
  for (const Set set : {train, validation, test}) {
    if (data.samples.totals[set] > 0) attach_details(set, total, attachments);
  }
  const std::string name = set_names[shown_];
  const std::size_t classes = data.samples.classes.size();
  if (has_confusion()) {
    attachments.arrays[name + "/confusion"] = {
        {classes, classes},
        Vector::copy_of(view_of(total.sums)[{details(test).end, total.sums.size()}])};
  }
  attachments.arrays[name + "/sample_errors"] = {{total.samples.size() / 2, 2},
                                                 Vector::copy_of(view_of(total.samples))};
}

}  // namespace psgd
