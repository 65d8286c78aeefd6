#include "base/error.hpp"

#include <cstdio>
#include <new>

#include "base/converter.hpp"

namespace psgd {
namespace {

// Never destroyed: it serves within `exit`.
auto& last_words = *new std::function<void(const Error&)>(print_error);

}  // namespace

Error::Error(ExitCode exit_code, const std::string& message)
    : std::runtime_error(valid_utf8(message)), code(exit_code) {}

void print_error(const Error& error) {
  static_cast<void>(std::fputs(fmt::format("psgd_mpi: error: {}\n", error.what()).c_str(), stderr));
}

void fail_at_once(const Error& error) {
  static_cast<void>(std::fflush(nullptr));
  last_words(error);
  std::_Exit(static_cast<int>(error.code));
}

void set_last_words(std::function<void(const Error&)> report) { last_words = std::move(report); }

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return solver_error("out of memory; use more ranks, or ask for more memory a rank");
  } catch (const std::exception& error) {
    return solver_error("{}", error.what());
  }
}

}  // namespace psgd
