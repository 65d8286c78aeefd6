#pragma once

namespace psgd {

/// Every rank needs this before it starts a thread, because mpirun passes SIGUSR1 on to all of
/// them, and to their child processes.
void catch_signals();

bool was_signalled();

}  // namespace psgd
