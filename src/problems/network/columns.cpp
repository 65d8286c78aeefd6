#include "network/columns.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace psgd {
namespace {

using Content = TableLayout::Content;
using Indices = std::vector<std::size_t>;

bool contains(const Indices& indices, std::size_t index) {
  return std::ranges::find(indices, index) != indices.end();
}

std::size_t find_name(const RowSource& table, const std::string& name) {
  const std::vector<std::string>& names = table.layout.names;
  if (names.empty())
    throw input_error(
        "{}: there is no header that could name \"{}\"; give columns by number, from 1",
        table.label, name);
  Indices exact;
  Indices alike;
  for (std::size_t column = 0; column < names.size(); ++column) {
    if (names[column] == name) exact.push_back(column);
    if (name_key(names[column]) == name_key(name)) alike.push_back(column);
  }
  const Indices& found = exact.empty() ? alike : exact;
  if (found.size() == 1) return found.front();
  if (found.empty()) {
    throw input_error("{}: there is no column \"{}\"; did you mean \"{}\"? The columns are: {}",
                      table.label, name, nearest(name, names), listed(names));
  }
  throw input_error("{}: columns {} and {} are both named \"{}\"; rename one, or give it by number",
                    table.label, found[0] + 1, found[1] + 1, name);
}

Indices listed_columns(const NetworkOptions& options, const ColumnList& list,
                       const RowSource& table) {
  Indices columns;
  for (const Scalar& item : list.items) {
    const auto* name = std::get_if<std::string>(&item);
    const std::size_t column = name != nullptr
                                   ? find_name(table, *name)
                                   : static_cast<std::size_t>(std::get<std::int64_t>(item) - 1);
    if (column >= table.layout.columns.size()) {
      throw options.error_at(list.key, fmt::format("there is no column {}; {} has {}", column + 1,
                                                   table.label, table.layout.columns.size()));
    }
    if (!contains(columns, column)) columns.push_back(column);
  }
  return columns;
}

std::vector<std::string> names_of(const Indices& columns, const TableLayout& layout) {
  std::vector<std::string> names;
  for (std::size_t k = 0; k < columns.size() && !layout.names.empty(); ++k)
    names.push_back(layout.names[columns[k]]);
  return names;
}

void refuse_text(const RowSource& table, const Indices& columns, std::string_view remedy) {
  std::vector<std::string> found;
  for (const std::size_t column : columns) {
    if (table.layout.columns[column] == Content::text)
      found.push_back(column_label(table.layout.names, column));
  }
  if (!found.empty())
    throw input_error("{}: there is text, not numbers, in {}; {}", table.label, listed(found),
                      remedy);
}

ColumnChoice choose_in_table(const NetworkOptions& options, const RowSource& table) {
  if (!options.target.is_given)
    throw options.missing("problem.target", "the column to predict, by name or by number from 1");
  ColumnChoice choice{.features = listed_columns(options, options.features, table),
                      .targets = listed_columns(options, options.target, table)};
  for (const std::size_t column : choice.targets) {
    if (!contains(choice.features, column)) continue;
    throw options.error_at("problem.features", column_label(table.layout.names, column) +
                                                   " is also the target; remove it here");
  }
  for (std::size_t column = 0; column < table.layout.columns.size() && !options.features.is_given;
       ++column) {
    if (!contains(choice.targets, column) && !table.layout.is_padding(column))
      choice.features.push_back(column);
  }
  const Indices ignored = listed_columns(options, options.ignore, table);
  std::erase_if(choice.features, [&](std::size_t column) { return contains(ignored, column); });
  if (choice.features.empty() || choice.targets.empty()) {
    throw input_error(
        "{}: a model needs a feature and a target, and its {} columns leave none; check "
        "problem.features, "
        "ignore and target",
        table.label, table.layout.columns.size());
  }

  if (!options.classifies) {
    refuse_text(table, choice.targets, R"(to predict labels, set problem.task = "classify")");
  } else if (choice.targets.size() > 1) {
    throw options.error_at("problem.target",
                           "to classify, name the one column that holds the labels");
  }
  return choice;
}

ColumnChoice match_by_position(const ModelColumns& trained, const RowSource& table,
                               bool with_targets, std::size_t array_targets) {
  Indices present;
  for (std::size_t column = 0; column < table.layout.columns.size(); ++column) {
    if (table.layout.names.empty() || !table.layout.is_padding(column)) present.push_back(column);
  }
  ColumnChoice choice = trained.choice;
  const bool has_features_first = present.size() == choice.features.size() + array_targets &&
                                  array_targets == (with_targets ? choice.targets.size() : 0);
  if (array_targets == 0 && present.size() == trained.count) {
    // The columns stand where they stood.
  } else if (!with_targets && trained.count != 0 &&
             present.size() + choice.targets.size() == trained.count) {
    for (std::size_t& column : choice.features)
      column -= std::ranges::count_if(choice.targets,
                                      [&](std::size_t target) { return target < column; });
  } else if (has_features_first) {
    std::iota(choice.features.begin(), choice.features.end(), 0);
    std::iota(choice.targets.begin(), choice.targets.end(), choice.features.size());
  } else {
    throw input_error(
        "{}: has {} columns, but the model was trained on {} features and {} targets; give it the "
        "same columns",
        table.label, present.size(), choice.features.size(), choice.targets.size());
  }
  for (std::size_t& column : choice.features) column = present[column];
  for (std::size_t k = 0; k < choice.targets.size() && with_targets; ++k)
    choice.targets[k] = present[choice.targets[k]];
  return choice;
}

}  // namespace

ModelColumns choose_columns(const NetworkOptions& options, const RowSource& table,
                            std::size_t array_targets) {
  ModelColumns columns{.count = table.layout.columns.size()};
  if (table.layout.is_libsvm) {
    if (options.target.is_given && options.target.items != std::vector<Scalar>{std::int64_t{1}})
      throw options.error_at("problem.target",
                             "LIBSVM text has its target first on each line; remove this key");
    columns.choice.targets = {0};
  } else if (array_targets == 0) {
    columns.choice = choose_in_table(options, table);
  } else {
    for (std::size_t column = 0; column < columns.count; ++column) {
      (column + array_targets < columns.count ? columns.choice.features : columns.choice.targets)
          .push_back(column);
    }
  }
  const Indices named =
      table.layout.is_libsvm ? Indices() : listed_columns(options, options.categories, table);
  if (table.is_sparse && options.categories.is_given)
    throw options.error_at("problem.categories", "sparse data has only numbers; remove this key");
  for (const std::size_t column : columns.choice.features) {
    columns.is_named_category.push_back(contains(named, column));
    if (!table.is_categorical.empty())
      columns.is_categorical.push_back(table.is_categorical[column]);
    columns.choice.categories.push_back(contains(named, column) ||
                                        table.layout.columns[column] == Content::text);
  }
  if (std::ranges::count(columns.choice.categories, true) == 0) columns.choice.categories.clear();
  columns.choice.target_is_label = options.classifies;
  columns.feature_names = names_of(columns.choice.features, table.layout);
  columns.target_names = names_of(columns.choice.targets, table.layout);
  return columns;
}

std::vector<bool> used_features(const NetworkOptions& options, std::size_t width) {
  std::vector<bool> used(width, !options.features.is_given);
  for (const ColumnList* list : {&options.features, &options.ignore}) {
    for (const Scalar& item : list->items) {
      const auto* number = std::get_if<std::int64_t>(&item);
      if (number == nullptr || std::cmp_greater(*number, width))
        throw options.error_at(list->key,
                               fmt::format("LIBSVM features are numbers from 1 to {}", width));
      used[*number - 1] = list == &options.features;
    }
  }
  return used;
}

ColumnChoice match_columns(const ModelColumns& trained, const RowSource& table, bool with_targets,
                           std::size_t array_targets) {
  ColumnChoice choice = trained.choice;
  const TableLayout& layout = table.layout;
  if (layout.is_libsvm != (trained.count == 0) && (with_targets || layout.is_libsvm)) {
    throw input_error(
        "{}: one of this file and the training data is LIBSVM text, and the other is not; save "
        "both alike",
        table.label);
  }
  if (!trained.feature_names.empty() && !layout.names.empty()) {
    const bool is_same_table = layout.columns.size() == trained.count &&
                               names_of(choice.features, layout) == trained.feature_names;
    for (std::size_t k = 0; k < choice.features.size() && !is_same_table; ++k)
      choice.features[k] = find_name(table, trained.feature_names[k]);
    for (std::size_t k = 0; k < choice.targets.size() && with_targets; ++k)
      choice.targets[k] = find_name(table, trained.target_names[k]);
  } else if (!layout.is_libsvm) {
    choice = match_by_position(trained, table, with_targets, array_targets);
  }
  if (!with_targets) choice.targets.clear();
  return choice;
}

}  // namespace psgd
