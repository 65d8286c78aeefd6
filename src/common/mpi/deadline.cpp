#include "mpi/deadline.hpp"

#include <cstdlib>

namespace psgd {

void exit_at_once(ExitCode code, const std::string& message) {
  if (!message.empty()) print_error({code, message});
  std::_Exit(static_cast<int>(code));
}

Ticker deadline(Timeout timeout, double seconds, ExitCode code, std::string message) {
  return Ticker([=, message = std::move(message)](double waited) mutable {
    seconds -= timeout.counted(waited);
    if (seconds <= 0) exit_at_once(code, message);
    return timeout.period();
  });
}

}  // namespace psgd
