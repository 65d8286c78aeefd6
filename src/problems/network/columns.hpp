#pragma once

#include <string>
#include <vector>

#include "network/options.hpp"
#include "tables/row_source.hpp"

namespace psgd {

/// The columns that a model was trained on.
struct ModelColumns {
  ColumnChoice choice;
  std::size_t count = 0;  ///< of the training table; zero for LIBSVM text
  std::vector<std::string> feature_names;
  std::vector<std::string> target_names;
  std::size_t first_index = 0;          ///< of LIBSVM text: 0 or 1
  std::vector<bool> is_named_category;  ///< for each feature, whether the job lists it as one
  std::vector<bool> is_categorical;     ///< for each feature, or empty, as in the `RowSource`

  [[nodiscard]] std::string feature_name(std::size_t feature) const {
    return feature_names.empty() || feature_names[feature].empty()
               ? fmt::format("column {}", choice.features[feature] + 1)
               : feature_names[feature];
  }
};

/// What the job asks for in a table, or the last `array_targets` columns as targets if not zero.
ModelColumns choose_columns(const NetworkOptions& options, const RowSource& table,
                            std::size_t array_targets);

/// For LIBSVM text, whose width is known only at its end: whether each feature is used.
std::vector<bool> used_features(const NetworkOptions& options, std::size_t width);

/// The same columns in another file: by name if both have names, else by position.
ColumnChoice match_columns(const ModelColumns& trained, const RowSource& table, bool with_targets,
                           std::size_t array_targets = 0);

}  // namespace psgd
