#include "variation/scales.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "numerics/kernels.hpp"
#include "numerics/statistics.hpp"
#include "problem/derivative.hpp"

namespace psgd {
namespace {

/// Sums over the values of one image. A difference is along an equation's values.
enum Sum : std::uint8_t { count, plain, square, root_weight, level, slope, roughness, sums };

struct Survey {
  std::vector<double> all_sums;
  std::vector<double> inverse_least_weights;

  [[nodiscard]] double total(std::size_t image, Sum sum) const {
    return all_sums[image * sums + sum];
  }
  [[nodiscard]] double mean(std::size_t image, Sum sum) const {
    return total(image, sum) / std::max(1.0, total(image, count));
  }
};

Survey survey_data(const Problem& problem, Collective& collective) {
  const Shard& shard = *problem.shard;
  const std::size_t images = problem.structure.images;
  Survey survey{std::vector<double>(images * sums), std::vector<double>(images)};
  std::vector<double> y;
  std::vector<double> weights;
  for (std::size_t i = 0; i < shard.size(); ++i) {
    y.resize(shard.values_in(i));
    weights.resize(y.size());
    shard.data(i, y);
    shard.weights(i, weights);
    std::array<double, sums> own{};
    double least = HUGE_VAL;
    for (std::size_t k = 0, run = 0; k < y.size(); ++k) {
      run = weights[k] > 0 ? run + 1 : 0;
      if (run == 0) continue;
      const double root = std::sqrt(weights[k]);
      least = std::min(least, weights[k]);
      ++own[count];
      own[plain] += y[k];
      own[square] += y[k] * y[k];
      own[root_weight] += root;
      own[level] += root * std::abs(y[k]);
      if (run < 4) continue;
      own[slope] += root * std::abs(y[k] - y[k - 1]);
      own[roughness] += root * std::abs(y[k] - y[k - 3] - 3 * (y[k - 1] - y[k - 2]));
    }
    const std::size_t image = problem.structure.image_of(shard, i);
    for (std::size_t k = 0; k < sums; ++k) survey.all_sums[image * sums + k] += own.at(k);
    survey.inverse_least_weights[image] = std::max(survey.inverse_least_weights[image], 1 / least);
  }
  collective.reduce(survey.all_sums);
  collective.reduce(survey.inverse_least_weights, Collective::Reduction::max);
  return survey;
}

/// Roughness stands for the noise. The best weight follows the signal's strength and its detail,
/// both against that; it changes by less than they do, and a factor of 1.5 in it costs 0.1 dB.
bool are_alike(std::span<const double> a, std::span<const double> b) {
  const auto is_near = [&](std::size_t k) {
    return std::max(a[k], b[k]) < 1.5 * std::min(a[k], b[k]);
  };
  return is_near(0) && is_near(1);
}

/// Lessons have the noise by roughness, and then a signature and a penalty for each image.
std::optional<Penalty> precedent_for(const Scales& own, std::span<const double> lessons) {
  std::optional<Penalty> nearest;
  double least = HUGE_VAL;
  for (std::size_t k = 1; k + 4 <= lessons.size(); k += 4) {
    const double distance = std::hypot(std::log(lessons[k] / own.signature[0]),
                                       std::log(lessons[k + 1] / own.signature[1]));
    if (!are_alike(lessons.subspan(k), own.signature) || distance >= least) continue;
    least = distance;
    nearest = {lessons[k + 2], lessons[k + 3]};
  }
  return nearest;
}

/// Each group is led by its middle member, which is more typical than its first.
void choose_leaders(std::vector<Scales>& scales, std::span<const double> lessons) {
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t image = 0; image < scales.size(); ++image) {
    if ((scales[image].precedent = precedent_for(scales[image], lessons))) continue;
    const auto found = std::ranges::find_if(groups, [&](const auto& group) {
      return are_alike(scales[group.front()].signature, scales[image].signature);
    });
    (found == groups.end() ? groups.emplace_back() : *found).push_back(image);
  }
  for (const auto& group : groups) {
    for (const std::size_t image : group) scales[image].leader = group[group.size() / 2];
  }
}

}  // namespace

Structure::Norms measure_norms(const Problem& problem, Collective& collective, Vector& curvatures) {
  const auto evaluator = problem.shard->evaluator();
  const Vector x = shared_start(problem, collective);
  std::vector<double> columns(x.size());
  evaluator->add_all_column_squares(x, {}, columns);
  collective.reduce(columns);
  std::vector<double> used = columns;
  std::erase(used, 0.0);
  if (used.empty()) return {};
  const double middle = median_of(std::move(used));
  if (!problem.structure.is_linear) return {whole_norm_square(*evaluator, x, collective), middle};
  // A column far below the usual one is left to the penalty, which needs no longer steps.
  std::vector<double> units;
  for (double& column : columns) {
    column = std::max(column, (column > 0 ? 1e-4 : 0.125) * middle);
    units.push_back(1 / std::sqrt(column));
  }
  const double square =
      whole_norm_square(*evaluator, x, collective, converted(view_of(units), x.precision()));
  scale(view_of(columns), square);
  curvatures = converted(view_of(columns), x.precision());
  return {square * middle, middle};
}

std::vector<double> lessons_of(const std::vector<Scales>& scales,
                               const std::vector<std::optional<Penalty>>& penalties) {
  std::vector<double> lessons{scales.front().noise_by_roughness};
  for (std::size_t image = 0; image < scales.size(); ++image) {
    const auto [strength, detail] = scales[image].signature;
    if (const auto own = penalties[scales[image].leader])
      lessons.insert(lessons.end(), {strength, detail, own->weight, own->rounding});
  }
  return lessons;
}

std::vector<Scales> measure_scales(const Problem& problem, Structure::Norms norms,
                                   bool shares_searches, Collective& collective) {
  const Survey survey = survey_data(problem, collective);
  std::vector<Scales> all(problem.structure.images);
  const auto pixels =
      static_cast<double>(problem.description().unknowns) / static_cast<double>(all.size());
  const double digits = problem.description().rounding_part();
  double values = 0;
  double mean_roughness = 0;
  for (std::size_t image = 0; image < all.size(); ++image) {
    values += survey.total(image, count);
    mean_roughness += survey.mean(image, roughness) / static_cast<double>(all.size());
  }
  // Without a level the search begins as for noise of 1%, and walks from there.
  const double delta =
      problem.noise ? problem.noise->delta : 0.01 * (problem.data_norm > 0 ? problem.data_norm : 1);
  const double sigma = delta / std::sqrt(std::max(1.0, values));
  // That is the level of the whole; a slice's own goes with its roughness.
  const auto lessons =
      problem.lessons ? std::span(problem.lessons->of_method) : std::span<const double>();
  const double by_roughness = lessons.empty() ? sigma / mean_roughness : lessons.front();
  for (std::size_t image = 0; image < all.size(); ++image) {
    const double own_roughness = survey.mean(image, roughness);
    const double known =
        own_roughness > 0 && std::isfinite(by_roughness) ? by_roughness * own_roughness : sigma;
    const double model =
        problem.structure.model_errors.empty()
            ? 0
            : sigma * problem.structure.model_errors[image] * survey.mean(image, root_weight);
    const bool is_empty = survey.total(image, count) == 0;
    const double root = is_empty ? 1 : survey.mean(image, root_weight);
    all[image] = {
        .values = survey.total(image, count),
        .data_square = survey.total(image, square),
        .mean = survey.mean(image, plain),
        .noise = std::hypot(known, model),
        .known_noise = problem.noise ? known : 0,
        .model_error = model,
        .rounding_error = digits * root * std::sqrt(survey.mean(image, square)),
        .column = root * std::sqrt(norms.column_square),
        .curvature = root * root * norms.square,
        .least_curvature = norms.square / (is_empty ? 1 : survey.inverse_least_weights[image]),
        .steepness = 0.25 * std::sqrt(survey.total(image, square) / (norms.square * pixels)),
        .leader = image,
        .signature = {survey.mean(image, level) / own_roughness,
                      survey.mean(image, slope) / own_roughness},
        .noise_by_roughness = by_roughness};
    Scales& own = all[image];
    own.cautious_weight = std::max(own.noise, problem.structure.norms
                                                  ? own.rounding_error
                                                  : 0.01 * std::sqrt(survey.mean(image, square))) *
                          own.column;
  }
  if (shares_searches) choose_leaders(all, lessons);
  return all;
}

}  // namespace psgd
