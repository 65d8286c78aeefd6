#pragma once

#include "launch/launch.hpp"

namespace psgd {

/// Like `launch`, with progress, signals and the wall time, but with no folder: the server gets the
/// result, and nothing is written.
Result launch_unsaved(const Job& job, const LaunchOptions& options, Runtime* runtime);

}  // namespace psgd
