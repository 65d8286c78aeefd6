#include "network/encoding.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "text/cells.hpp"

namespace psgd {
namespace {

constexpr std::size_t stored_fields = 5;

}  // namespace

std::string category_key(std::string_view cell) {
  // Codes of one letter often use both cases.
  if (cell.size() == 1) return std::string(cell);
  const auto number =
      is_letter(cell.empty() ? 'a' : cell[0]) ? std::nullopt : parse_number(cell, Decimal::point);
  if (number && std::abs(*number) < 1e15 && *number == std::floor(*number))
    return fmt::format("{:.0f}", *number);
  return lower_case(cell);
}

Encoding::Encoding(std::vector<Feature> own) : features(std::move(own)), codes_(features.size()) {
  for (std::size_t k = 0; k < features.size(); ++k) {
    firsts_.push_back(firsts_.back() + features[k].inputs());
    for (const std::string& word : features[k].categories)
      codes_[k].emplace(features[k].key_of(word), codes_[k].size());
    // Programs write one truth value in either way.
    for (const auto& [word, digit] : {std::pair("true", "1"), std::pair("false", "0")}) {
      if (const auto found = codes_[k].find(word); found != codes_[k].end())
        codes_[k].emplace(digit, found->second);
    }
  }
}

double Encoding::code_of(std::size_t feature, std::string_view word) const {
  const auto found = codes_[feature].find(features[feature].key_of(word));
  return static_cast<double>(found != codes_[feature].end() ? found->second
                                                            : features[feature].categories.size());
}

Encoding Encoding::stored_in(const Attachments& model) {
  if (!model.arrays.contains("model/encoding")) return {};
  const std::vector<double> table = to_doubles(model.arrays.at("model/encoding").values);
  std::span words(model.words.at("model/categories"));
  std::vector<Feature> features;
  for (std::span row(table); row.size() >= stored_fields; row = row.subspan(stored_fields)) {
    const auto own = words.first(std::min(words.size(), static_cast<std::size_t>(row[0])));
    words = words.subspan(own.size());
    features.push_back(
        {{own.begin(), own.end()}, row[1] != 0, false, row[2] != 0, row[3] != 0, row[4]});
  }
  if (const auto exact = model.arrays.find("model/spelt_exactly"); exact != model.arrays.end()) {
    for (const double k : to_doubles(exact->second.values))
      features.at(static_cast<std::size_t>(k)).is_spelt_exactly = true;
  }
  return Encoding(std::move(features));
}

void Encoding::store_in(Attachments& model, const std::vector<std::string>& names) const {
  if (features.empty()) return;
  std::vector<double> table;
  std::vector<double> exact;
  std::vector<std::string>& words = model.words["model/categories"];
  std::vector<std::string>& inputs = model.words["model/input_names"];
  for (std::size_t k = 0; k < features.size(); ++k) {
    const Feature& own = features[k];
    table.insert(table.end(),
                 {static_cast<double>(own.categories.size()), own.has_baseline ? 1.0 : 0.0,
                  own.has_other ? 1.0 : 0.0, own.marks_missing ? 1.0 : 0.0, own.fill});
    words.insert(words.end(), own.categories.begin(), own.categories.end());
    if (!own.is_category()) inputs.push_back(names[k]);
    for (std::size_t code = own.has_baseline ? 1 : 0; code < own.categories.size(); ++code)
      inputs.push_back(names[k] + " = " + own.categories[code]);
    if (own.is_spelt_exactly) exact.push_back(static_cast<double>(k));
    if (own.has_other) inputs.push_back(names[k] + " is rare");
    if (own.marks_missing) inputs.push_back(names[k] + " is missing");
  }
  if (!exact.empty()) model.arrays["model/spelt_exactly"] = Array::of(exact);
  model.arrays["model/encoding"] = {{features.size(), stored_fields},
                                    Vector::copy_of(view_of(table))};
}

}  // namespace psgd
