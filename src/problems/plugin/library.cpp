#include "plugin/library.hpp"

#include <dlfcn.h>

#include <cmath>

#include <cstdlib>

namespace psgd {
namespace {

thread_local const Library* running = nullptr;  // exit handlers run on the thread that exits

}  // namespace

// `exit(0)`, or Fortran's STOP, would tell a batch system that the run has finished.
void Library::on_exit() {
  const Library* library = running;
  if (library == nullptr) return;
  const std::string where =
      library->equation_ ? fmt::format(" in equation {} (counted from 0)", *library->equation_)
                         : "";
  fail_at_once(solver_error(
      "rank {}: {} called exit or STOP{}; the run is not finished, and its last checkpoint stays",
      library->rank_, library->label, where));
}

Library::Library(const PluginOptions& options, const Collective& collective)
    : label(options.library.string()), rank_(collective.rank) {
  [[maybe_unused]] static const int registered = std::atexit(on_exit);
  enter(std::nullopt);
  // Never closed: a plugin's run-time libraries may have threads and exit handlers of their own.
  void* handle = dlopen(std::filesystem::absolute(options.library).c_str(), RTLD_NOW | RTLD_LOCAL);
  running = nullptr;
  if (handle == nullptr)
    throw input_error(
        "{}: the plugin cannot be loaded ({}); build it as a shared library for this machine",
        label, dlerror());
  const auto find = [&]<class Function>(Function& function, const char* name, bool is_required) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (function != nullptr || !is_required) return;
    throw input_error(
        "{}: the plugin lacks the symbol {}; end a C++ model with PSGD_PLUGIN(Model), or define it "
        "as psgd/plugin.h declares",
        label, name);
  };
  decltype(&psgd_version) version = nullptr;
  decltype(&psgd_open) open = nullptr;
  find(version, "psgd_version", true);
  if (version() < 1 || version() > PSGD_INTERFACE_VERSION) {
    throw input_error(
        "{}: the plugin has interface version {}, but this psgd_mpi takes 1 to {}; rebuild it "
        "against "
        "this release's header",
        label, version(), int{PSGD_INTERFACE_VERSION});
  }
  find(open, "psgd_open", true);
  find(data, "psgd_data", true);
  find(forward, "psgd_forward", true);
  find(add_adjoint, "psgd_add_adjoint", false);
  find(values, "psgd_values", false);
  find(delta, "psgd_delta", false);
  find(start_, "psgd_start", false);
  if (version() > 1) {
    find(bounds_, "psgd_bounds", false);
    find(is_read_, "psgd_is_read", false);
  }
  find(touched_, "psgd_touched", false);
  find(close_, "psgd_close", false);

  collect_options(options.own);
  const Share share = collective.share;
  setup_ = {static_cast<std::int64_t>(share.index), static_cast<std::int64_t>(share.count),
            options_.data(), std::ssize(options_), message_.data()};
  sizes = {.values = 1, .lower = -HUGE_VAL, .upper = HUGE_VAL};
  enter(std::nullopt);
  const int status = open(&setup_, &sizes, &model_);
  // As psgd_number does.
  const bool has_complained = std::string_view(message_.data()).starts_with("problem.options.");
  leave(status == PSGD_OK && !has_complained ? PSGD_OK : PSGD_FAILED, ExitCode::bad_input);
  if (sizes.no_adjoint != 0) add_adjoint = nullptr;
}

Library::~Library() {
  enter(std::nullopt);
  if (close_ != nullptr) close_(model_);
  running = nullptr;
}

void Library::collect_options(const Values& own) {
  const auto keep = [&](std::string text) { return texts_.emplace_back(std::move(text)).c_str(); };
  for (const auto& [key, value] : own) {
    std::vector<double>& numbers = numbers_.emplace_back();
    for (const Scalar& item : value.items) {
      if (const auto* flag = std::get_if<bool>(&item)) numbers.push_back(*flag ? 1 : 0);
      if (const auto number = number_in(item)) numbers.push_back(*number);
    }
    if (numbers.size() != value.items.size()) numbers.clear();
    const std::string text =
        value.single<std::string>() != nullptr ? *value.single<std::string>() : to_toml(value);
    options_.push_back({keep(key), keep(text), keep((value.base / text).string()), numbers.data(),
                        std::ssize(numbers)});
  }
}

bool Library::append_touched(std::size_t id, std::vector<Range>& ranges) {
  if (touched_ == nullptr) return false;
  const std::int64_t* pairs = nullptr;
  std::int64_t count = 0;
  const std::lock_guard turn(mutex_);  // the pairs last only until the next call
  enter(id);
  leave(touched_(model_, static_cast<std::int64_t>(id), &pairs, &count), ExitCode::solver_failed);
  for (std::int64_t k = 0; k < count; ++k, pairs += 2) {
    if (pairs[0] < 0 || pairs[0] > pairs[1] || pairs[1] > sizes.unknowns) {
      throw refusal(fmt::format("equation {} touches {} to {}, which is no part of x", id, pairs[0],
                                pairs[1]));
    }
    ranges.push_back({static_cast<std::size_t>(pairs[0]), static_cast<std::size_t>(pairs[1])});
  }
  return count != 0;
}

void Library::call_start(double* x) {
  if (start_ == nullptr) return;
  const std::lock_guard turn(mutex_);
  enter(std::nullopt);
  leave(start_(model_, x), ExitCode::solver_failed);
}

void Library::call_bounds(double* lower, double* upper) {
  if (bounds_ == nullptr) return;
  const std::lock_guard turn(mutex_);
  enter(std::nullopt);
  leave(bounds_(model_, lower, upper), ExitCode::solver_failed);
}

std::vector<std::pair<std::string, bool>> Library::options_read() {
  const std::lock_guard turn(mutex_);
  std::vector<std::pair<std::string, bool>> found;
  for (const psgd_option& option : options_)
    found.emplace_back(option.name,
                       is_read_ == nullptr || is_read_(model_, std::ssize(found)) != 0);
  return found;
}

void Library::enter(std::optional<std::size_t> equation) {
  equation_ = equation;
  running = this;
}

bool Library::leave(int status, ExitCode code) {
  running = nullptr;
  if (status == PSGD_OK || status == PSGD_CANNOT_EVALUATE) return status == PSGD_OK;
  const std::string where =
      equation_ ? fmt::format("in equation {} (counted from 0)", *equation_) : "to start";
  throw Error(code, fmt::format("{} failed {}: {}", label, where,
                                message_[0] != '\0' ? message_.data() : "it gave no message"));
}

}  // namespace psgd
