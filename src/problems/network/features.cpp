#include "network/features.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/text.hpp"
#include "network/labels.hpp"
#include "numerics/gaps.hpp"
#include "text/cells.hpp"

namespace psgd {
namespace {

/// More categories would mostly add weights that nothing trains.
constexpr std::size_t most_categories = 1000;

struct Word {
  std::string spelling;
  double count = 0;
};

/// Over the training rows of all shards, the commonest first.
std::vector<Word> count_words(const std::vector<std::string>& own,
                              const std::vector<double>& counts, const Feature& feature,
                              Collective& collective) {
  std::vector<std::string_view> present;
  std::vector<double> seen;
  for (std::size_t k = 0; k < own.size(); ++k) {
    if (counts[k] == 0) continue;
    present.emplace_back(own[k]);
    seen.push_back(counts[k]);
  }
  seen = collective.gather(seen);
  std::map<std::string, Word> by_key;
  std::size_t next = 0;
  gather_words(present, collective, [&](const std::string& spelling) {
    Word& word = by_key[feature.key_of(spelling)];
    if (word.count == 0 || spelling < word.spelling) word.spelling = spelling;
    word.count += seen[next++];
  });
  std::vector<Word> words;
  for (auto& entry : by_key) words.push_back(std::move(entry.second));
  std::ranges::stable_sort(words, std::greater<>(), &Word::count);
  return words;
}

class Learner {
 public:
  Learner(const NetworkOptions& options, const WordIndex& index, const std::string& label,
          Samples& samples, Collective& collective)
      : options_(options),
        index_(index),
        label_(label),
        samples_(samples),
        collective_(collective),
        width_(samples.inputs.rows.columns),
        sums_(2 * width_),
        counts_(width_) {
    for (std::size_t k = 0; k < width_; ++k) counts_[k].resize(index.words(k).size());
    const Block& block = samples.inputs;
    for (const std::size_t row : samples.sets[train]) {
      block.rows.for_each_in(row, [&](std::size_t k, double value) {
        if (std::isnan(value)) return;
        sums_[2 * k] += 1;
        sums_[2 * k + 1] += value + block.origin[k];
        if (!counts_[k].empty()) ++counts_[k][static_cast<std::size_t>(value)];
      });
    }
    collective.reduce(sums_);
  }

  Encoding learn() {
    std::vector<Feature> features;
    for (std::size_t k = 0; k < width_; ++k) {
      const double present = sums_[2 * k];
      Feature own = samples_.columns.choice.is_category(k)
                        ? categories_of(k)
                        : Feature{.fill = sums_[2 * k + 1] / std::max(1.0, present)};
      own.marks_missing = present > 0 && present < static_cast<double>(samples_.totals[train]);
      if (own.marks_missing)
        gaps_.push_back(fmt::format("{} in {:.0f} rows", name_of(k),
                                    static_cast<double>(samples_.totals[train]) - present));
      if (present == 0)
        samples_.warnings.push_back(name_of(k) + " has no value in the training rows");
      features.push_back(std::move(own));
    }
    if (!kinds_.empty()) samples_.notes.push_back("categories: " + listed(kinds_));
    if (!gaps_.empty())
      samples_.notes.push_back("missing, and so filled in and marked: " + listed(gaps_));
    return Encoding(std::move(features));
  }

 private:
  [[nodiscard]] std::string name_of(std::size_t k) const {
    return excerpt(samples_.columns.feature_name(k));
  }

  void require_categories(std::size_t k, const std::vector<Word>& words) const {
    const auto distinct = static_cast<double>(words.size());
    if (distinct >= 5 && distinct > 0.8 * sums_[2 * k]) {
      throw input_error(
          "{}: {} has text that differs in nearly every row, such as \"{}\", so a model cannot "
          "learn "
          "from it; leave it out with problem.ignore, or write it as plain numbers",
          label_, name_of(k), excerpt(words.front().spelling));
    }
    const auto is_word = [](const Word& word) { return !is_number(word.spelling); };
    const auto others = static_cast<double>(std::ranges::count_if(words, is_word));
    if (others > 0 && distinct - others > std::max(10.0, 3 * others)) {
      throw input_error(
          "{}: {} has numbers beside words such as \"{}\"; list those words in problem.missing, or "
          "the column in problem.categories",
          label_, name_of(k), excerpt(std::ranges::find_if(words, is_word)->spelling));
    }
  }

  /// Whoever types a file varies its letter case, but a program's categories mean what they say.
  std::vector<Word> words_of(std::size_t k, Feature& own) {
    std::vector<Word> words = count_words(index_.words(k), counts_[k], own, collective_);
    const std::vector<bool>& is_categorical = samples_.columns.is_categorical;
    if (is_categorical.empty()) return words;
    std::vector<Word> spellings =
        count_words(index_.words(k), counts_[k], {.is_spelt_exactly = true}, collective_);
    if (spellings.size() == words.size()) return words;
    own.is_spelt_exactly = is_categorical[k];
    if (own.is_spelt_exactly) return spellings;
    std::set<std::string_view> shown;
    for (const Word& word : words) shown.insert(word.spelling);
    const auto merged = std::ranges::find_if(
        spellings, [&](const Word& word) { return !shown.contains(word.spelling); });
    samples_.warnings.push_back(fmt::format(
        R"({} has words that differ only in letter case or in the form of a number, such as "{}", and count as one; to keep them apart, give the column the type category)",
        name_of(k), excerpt(merged->spelling)));
    return words;
  }

  Feature categories_of(std::size_t k) {
    Feature own;
    const std::vector<Word> words = words_of(k, own);
    if (!samples_.columns.is_named_category[k]) require_categories(k, words);
    // A weight of its own would only learn a few rows by heart.
    const double least = std::clamp(sums_[2 * k] / 1000, 2.0, 10.0);
    double rare = 0;
    for (const Word& word : words) {
      if (own.categories.empty() ||
          (word.count >= least && own.categories.size() < most_categories)) {
        own.categories.push_back(word.spelling);
      } else {
        rare += word.count;
      }
    }
    if (words.empty()) own.categories = {""};
    own.has_other = rare > 0;
    own.has_baseline = words.size() <= 2 || options_.is_least_squares();
    kinds_.push_back(fmt::format("{} has {}", name_of(k), words.size()));
    if (rare > 0.2 * sums_[2 * k])
      samples_.warnings.push_back(
          fmt::format("{} is text, and {:.0f}% of its cells are too rare to learn from, such as "
                      "\"{}\"; if they stand "
                      "for quantities, write them as plain numbers",
                      name_of(k), 100 * rare / sums_[2 * k], excerpt(words.back().spelling)));
    return own;
  }

  const NetworkOptions& options_;
  const WordIndex& index_;
  const std::string& label_;
  Samples& samples_;
  Collective& collective_;
  std::size_t width_;
  std::vector<double> sums_;  ///< for each feature, the count and the sum of its values
  std::vector<std::vector<double>> counts_;
  std::vector<std::string> kinds_;
  std::vector<std::string> gaps_;
};

/// Sparse if there are categories. Each number is held as its distance from the fill.
Block encoded(const Block& raw, const Encoding& encoding, const WordIndex& index) {
  const std::vector<Feature>& features = encoding.features;
  const bool is_sparse = std::ranges::any_of(features, &Feature::is_category);
  Block block{{raw.rows.precision(), encoding.inputs(), is_sparse},
              std::vector<double>(encoding.inputs())};
  std::vector<std::vector<double>> codes(features.size());
  for (std::size_t k = 0; k < features.size(); ++k) {
    if (!features[k].is_category()) block.origin[encoding.first_input(k)] = features[k].fill;
    for (const std::string& word : index.words(k)) codes[k].push_back(encoding.code_of(k, word));
  }
  std::vector<std::uint32_t> inputs;
  std::vector<double> values;
  for (std::size_t row = 0; row < raw.rows.rows(); ++row) {
    inputs.clear();
    values.assign(is_sparse ? 0 : encoding.inputs(), 0);
    raw.rows.for_each_in(row, [&](std::size_t k, double stored) {
      const bool is_word = !codes[k].empty() && !std::isnan(stored);
      encoding.encode(
          k, is_word ? codes[k][static_cast<std::size_t>(stored)] : stored + raw.origin[k],
          [&](std::size_t input, double value) {
            if (is_sparse) inputs.push_back(static_cast<std::uint32_t>(input));
            (is_sparse ? values.emplace_back() : values[input]) = value - block.origin[input];
          });
    });
    block.rows.append(inputs, values);
  }
  return block;
}

}  // namespace

double WordIndex::number_of(std::size_t feature, const std::string& word) {
  Column& column = columns_[feature];
  const auto [found, is_new] = column.numbers.try_emplace(word, column.words.size());
  if (is_new) column.words.push_back(word);
  return static_cast<double>(found->second);
}

void encode_features(const NetworkOptions& options, const WordIndex& index,
                     const std::string& label, Samples& samples, Collective& collective) {
  samples.encoding = Learner(options, index, label, samples, collective).learn();
  if (samples.encoding.inputs() == 0 && !samples.encoding.features.empty())
    throw input_error("{}: each feature has the same text in all training rows; choose others",
                      label);
  const bool changes = std::ranges::any_of(samples.encoding.features, [](const Feature& own) {
    return own.is_category() || own.marks_missing;
  });
  if (collective.max(changes || count_gaps(samples.inputs.rows.values()) > 0 ? 1 : 0) > 0)
    samples.inputs = encoded(samples.inputs, samples.encoding, index);
}

}  // namespace psgd
