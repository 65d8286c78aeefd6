#pragma once

#include "network/samples.hpp"

namespace psgd {

/// Numbers the words of each category column as a shard meets them.
class WordIndex {
 public:
  explicit WordIndex(std::size_t features = 0) : columns_(features) {}

  double number_of(std::size_t feature, const std::string& word);
  /// By their numbers.
  [[nodiscard]] const std::vector<std::string>& words(std::size_t feature) const {
    return columns_[feature].words;
  }

 private:
  struct Column {
    std::unordered_map<std::string, std::size_t> numbers;
    std::vector<std::string> words;
  };
  std::vector<Column> columns_;
};

/// Learns the encoding on the training rows, and turns the inputs into what it gives. They come
/// with a column for each feature: a number, that of a word, or not-a-number. `label` names the
/// table.
void encode_features(const NetworkOptions& options, const WordIndex& index,
                     const std::string& label, Samples& samples, Collective& collective);

}  // namespace psgd
