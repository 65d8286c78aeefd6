#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <exception>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

namespace psgd {

enum class ExitCode : int {
  finished = 0,
  bad_input = 2,
  solver_failed = 3,
  doubtful = 4,
  stopped_early = 75
};

/// A failure whose message is written for the user.
class Error : public std::runtime_error {
 public:
  Error(ExitCode exit_code, const std::string& message);

  ExitCode code;
  /// When several ranks fail at once, the error with the lowest position in the input is shown.
  std::uint64_t position = 0;
};

template <class... Args>
[[nodiscard]] Error input_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::bad_input, fmt::format(format, std::forward<Args>(args)...)};
}

template <class... Args>
[[nodiscard]] Error solver_error(fmt::format_string<Args...> format, Args&&... args) {
  return {ExitCode::solver_failed, fmt::format(format, std::forward<Args>(args)...)};
}

/// The exception being handled, as an Error.
Error current_error();

/// To standard error, in one write.
void print_error(const Error& error);

/// Ends the process, and the run with it, where the error cannot be thrown.
[[noreturn]] void fail_at_once(const Error& error);
/// Takes the place of printing in `fail_at_once`, where the other ranks would go on otherwise.
void set_last_words(std::function<void(const Error&)> report);

/// Narrows a size at the boundary of a library that counts in a smaller type.
template <class To, class From>
To checked_cast(From value) {
  if (!std::in_range<To>(value)) throw solver_error("the size {} is too large to handle", value);
  return static_cast<To>(value);
}

}  // namespace psgd
