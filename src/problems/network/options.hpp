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

enum class Scale : std::uint8_t { automatic, standard, max_norm, factor };

struct NetworkOptions : KindOptions {
  explicit NetworkOptions(Choices& choices);

  bool classifies = false;
  RowFiles training;
  std::optional<RowFiles> tests;
  ColumnList target;
  ColumnList features;
  ColumnList ignore;
  TableHints hints;

  std::vector<std::size_t> hidden;
  Activation activation;
  Activation output;
  Scale scale = Scale::automatic;
  double scale_factor = 1;
  bool starts_uniform = false;
  bool decides_by_magnitude = false;

  bool splits_at_random = true;
  std::array<double, 3> rows{};  ///< for each set: a count, a fraction below 1, or zero
  std::optional<Set> selects_on;
};

std::vector<Option> network_options();

}  // namespace psgd
