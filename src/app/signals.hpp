#pragma once

namespace psgd {

/// Every rank needs this, because mpirun passes SIGUSR1 on to all of them.
void catch_signals();

bool was_signalled();

}  // namespace psgd
