#pragma once

#include "plugin/library.hpp"
#include "problem/evaluator.hpp"

namespace psgd {

class PluginShard final : public Shard {
 public:
  /// The data stays zero unless `reads_data`.
  PluginShard(Description own, std::unique_ptr<Library> opened, Share share, bool reads_data);

  [[nodiscard]] std::size_t size() const override { return data_ends_.size() - 1; }
  [[nodiscard]] std::size_t id(std::size_t i) const override {
    return i * share_.count + share_.index;
  }
  [[nodiscard]] std::size_t values_in(std::size_t i) const override {
    return data_ends_[i + 1] - data_ends_[i];
  }
  void data(std::size_t i, std::span<double> out) const override {
    std::copy_n(&data_[data_ends_[i]], out.size(), out.begin());
  }
  void set_data(std::size_t i, std::span<const double> y) {
    std::ranges::copy(y, &data_[data_ends_[i]]);
  }
  void touched(std::span<const std::size_t> equations, std::vector<Range>& ranges) const override;
  [[nodiscard]] std::unique_ptr<Evaluator> evaluator() const override;

  /// What an equation touches, not rounded to blocks.
  [[nodiscard]] Region exact_region(std::size_t i) const;

  /// A model has scratch of its own, so its evaluators take turns.
  const std::unique_ptr<Library> library;

 private:
  void read_equation(std::size_t i, bool with_data);

  Share share_;
  std::vector<double> data_;
  std::vector<std::size_t> data_ends_{0};
};

}  // namespace psgd
