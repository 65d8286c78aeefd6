#pragma once

#include <psgd/plugin.h>

#include <array>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "base/collective.hpp"
#include "plugin/options.hpp"

namespace psgd {

/// A plugin that is loaded and opened for one shard. Calls from several threads take turns.
class Library {
 public:
  Library(const PluginOptions& options, const Collective& collective);
  ~Library();
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  std::string label;
  psgd_sizes sizes{};

  decltype(&psgd_data) data = nullptr;
  decltype(&psgd_forward) forward = nullptr;
  // These may be null.
  decltype(&psgd_add_adjoint) add_adjoint = nullptr;
  decltype(&psgd_values) values = nullptr;
  decltype(&psgd_delta) delta = nullptr;

  /// Calls a function of equation `id`. Returns false for "cannot evaluate", and throws on failure.
  template <class Function, class... Arguments>
  bool call(Function function, std::size_t id, Arguments... arguments) {
    const std::lock_guard turn(mutex_);
    enter(id);
    return leave(function(model_, static_cast<std::int64_t>(id), arguments...),
                 ExitCode::solver_failed);
  }
  /// Each leaves its arguments alone if the plugin lacks the function.
  void call_start(double* x);
  void call_bounds(double* lower, double* upper);
  /// The options, in their order, each with whether the model has read it or cannot tell.
  [[nodiscard]] std::vector<std::pair<std::string, bool>> options_read();
  /// Appends the ranges of x that equation `id` depends on. Returns false if that is all of x.
  bool append_touched(std::size_t id, std::vector<Range>& ranges);

  [[nodiscard]] Error refusal(const std::string& fault) const {
    return input_error("{}: {}; correct the plugin", label, fault);
  }

 private:
  void collect_options(const Values& own);
  void enter(std::optional<std::size_t> equation);
  bool leave(int status, ExitCode code);
  static void on_exit();

  std::mutex mutex_;
  std::size_t rank_;
  std::optional<std::size_t> equation_;
  std::deque<std::string> texts_;
  std::deque<std::vector<double>> numbers_;
  std::vector<psgd_option> options_;
  std::array<char, PSGD_MESSAGE_SIZE + 1> message_{};
  psgd_setup setup_{};
  void* model_ = nullptr;
  decltype(&psgd_touched) touched_ = nullptr;
  decltype(&psgd_start) start_ = nullptr;
  decltype(&psgd_bounds) bounds_ = nullptr;
  decltype(&psgd_is_read) is_read_ = nullptr;
  decltype(&psgd_close) close_ = nullptr;
};

}  // namespace psgd
