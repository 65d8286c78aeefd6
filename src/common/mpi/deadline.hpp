#pragma once

#include <string>

#include "base/error.hpp"
#include "base/ticker.hpp"
#include "protocol/watch.hpp"

namespace psgd {

/// Ends the process where it cannot unwind, with an error if `message` is not empty.
[[noreturn]] void exit_at_once(ExitCode code, const std::string& message);

/// For a call into MPI that waits for all ranks: while the result lives, it does `exit_at_once`
/// after `seconds`, not counting a suspension.
[[nodiscard]] Ticker deadline(Timeout timeout, double seconds, ExitCode code, std::string message);

}  // namespace psgd
