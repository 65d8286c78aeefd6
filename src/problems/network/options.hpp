#pragma once

#include <array>

#include "kind/kind.hpp"
#include "network/activation.hpp"
#include "text/table_layout.hpp"

namespace psgd {

enum Set : std::uint8_t { train, validation, test };
constexpr std::array<const char*, 3> set_names{"train", "validation", "test"};

/// A table, or two arrays.
struct RowFiles {
  Source inputs;
  std::optional<Source> targets;  ///< none if `inputs` is a table
};

/// Columns by name or by number from 1, and the key that lists them.
struct ColumnList {
  std::string_view key;
  std::vector<Scalar> items;
  bool is_given = false;
};

/// How the weights are found.
enum class Training : std::uint8_t {
  least_squares,  ///< exactly, for a regression without hidden layers
  logistic,       ///< exactly, for such a classifier
  annealed,       ///< by steps that grow shorter
  plain,          ///< by steps of one rule, as in the paper
};

constexpr bool is_exact(Training way) {
  return way == Training::least_squares || way == Training::logistic;
}

enum class Scale : std::uint8_t { automatic, standard, max_norm, factor };

struct NetworkOptions : KindOptions {
  explicit NetworkOptions(Choices& choices);

  bool classifies = false;
  RowFiles training;
  std::optional<RowFiles> tests;
  ColumnList target;
  ColumnList features;
  ColumnList ignore;
  ColumnList categories;
  bool fills = true;  ///< a missing feature; else its row is dropped
  TableHints hints;

  std::vector<std::size_t> hidden;
  Activation activation;
  Activation output;
  Training way = Training::plain;
  bool has_log_loss = false;
  double penalty = 0;  ///< on the squared weights of a logistic regression
  bool stops_early = false;

  std::optional<std::size_t> at_once;
  Scale scale = Scale::automatic;
  double scale_factor = 1;
  bool starts_uniform = false;
  bool decides_by_magnitude = false;

  bool splits_at_random = true;
  std::array<double, 3> rows{};  ///< for each set: a count, a fraction below 1, or zero
  std::optional<Set> selects_on;

  [[nodiscard]] bool is_least_squares() const { return way == Training::least_squares; }
  [[nodiscard]] bool is_exact() const { return psgd::is_exact(way); }
  /// The part of the training rows to hold out; none for the job's `false`.
  [[nodiscard]] std::optional<double> hold_out_or(std::optional<double> automatic) const {
    return choices_.switchable("problem.hold_out", automatic);
  }
};

std::vector<Option> network_options();

}  // namespace psgd
