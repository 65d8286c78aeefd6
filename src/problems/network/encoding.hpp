#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "numerics/array.hpp"

namespace psgd {

/// The spelling by which two cells are one category: letter case does not count in a word, nor
/// the form of a whole number.
std::string category_key(std::string_view cell);

/// What one column of a table becomes among a network's inputs.
struct Feature {
  /// Empty for a number. The commonest comes first, and stands in for what training has not seen.
  std::vector<std::string> categories;
  /// The first category has no input, and is what the others are compared with.
  bool has_baseline = false;
  /// Each spelling is a category of its own.
  bool is_spelt_exactly = false;
  /// An input for the rare categories and the unseen.
  bool has_other = false;
  /// An input that is 1 where the cell is missing.
  bool marks_missing = false;
  double fill = 0;  ///< for a missing number

  [[nodiscard]] std::string key_of(std::string_view word) const {
    return is_spelt_exactly ? std::string(word) : category_key(word);
  }
  [[nodiscard]] bool is_category() const { return !categories.empty(); }
  [[nodiscard]] std::size_t inputs() const {
    return (is_category() ? categories.size() - (has_baseline ? 1 : 0) + (has_other ? 1 : 0) : 1) +
           (marks_missing ? 1 : 0);
  }
};

/// From a row's features to the inputs. Training and `predict` share it.
class Encoding {
 public:
  Encoding() = default;
  explicit Encoding(std::vector<Feature> own);
  /// It has no features if the model is older than encodings, or takes LIBSVM text.
  static Encoding stored_in(const Attachments& model);
  /// `names` are those of the features.
  void store_in(Attachments& model, const std::vector<std::string>& names) const;

  std::vector<Feature> features;

  [[nodiscard]] std::size_t inputs() const { return firsts_.back(); }
  [[nodiscard]] std::size_t first_input(std::size_t feature) const { return firsts_[feature]; }
  /// A word's place among its feature's categories; their count if it is none of them.
  [[nodiscard]] double code_of(std::size_t feature, std::string_view word) const;

  /// Calls `take(input, value)` for a feature's inputs, but for those that are always zero here.
  /// `value` is a number or a code, or not-a-number for a missing cell.
  template <class Take>
  void encode(std::size_t feature, double value, Take&& take) const {
    const Feature& own = features[feature];
    const bool is_missing = value != value;
    if (!own.is_category()) take(firsts_[feature], is_missing ? own.fill : value);
    if (is_missing && own.marks_missing) return take(firsts_[feature + 1] - 1, 1.0);
    if (!own.is_category()) return;
    auto code = static_cast<std::size_t>(is_missing ? 0 : value);
    if (code == own.categories.size() && !own.has_other) code = 0;
    if (code > 0 || !own.has_baseline)
      take(firsts_[feature] + code - (own.has_baseline ? 1 : 0), 1.0);
  }

 private:
  std::vector<std::size_t> firsts_{0};
  std::vector<std::unordered_map<std::string, std::size_t>> codes_;
};

}  // namespace psgd
