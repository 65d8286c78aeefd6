#pragma once

#include <map>
#include <utility>

namespace psgd {

/// Passes on one answer from each worker in the order of the workers, so that a sum does not
/// depend on who answered first.
template <class Answer>
class InOrder {
 public:
  /// Calls `take(worker, answer)` for each answer whose turn has come.
  template <class Take>
  void add(std::size_t worker, Answer answer, Take&& take) {
    early_.emplace(worker, std::move(answer));
    while (auto node = early_.extract(taken_)) take(taken_++, node.mapped());
  }

  [[nodiscard]] std::size_t taken() const { return taken_; }

 private:
  std::map<std::size_t, Answer> early_;
  std::size_t taken_ = 0;
};

}  // namespace psgd
