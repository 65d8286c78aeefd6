#include "base/error.hpp"

#include <cstdio>
#include <new>

#include "base/converter.hpp"

namespace psgd {

Error::Error(ExitCode exit_code, const std::string& message)
    : std::runtime_error(valid_utf8(message)), code(exit_code) {}

void print_error(const Error& error) {
  static_cast<void>(std::fputs(fmt::format("psgd_mpi: error: {}\n", error.what()).c_str(), stderr));
}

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
