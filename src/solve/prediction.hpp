#pragma once

#include "solve/setup.hpp"

namespace psgd {

/// At the peak of a run, beyond what the program itself takes. `alone` holds all equations, and
/// loading them has left `shard_bytes` in memory.
RankBytes predict_memory(const Job& job, const Setup& alone, double shard_bytes,
                         std::size_t workers);

/// The seconds of a whole run, with a core like this one for each worker. It is found by a trial of
/// up to a minute on simulated workers, and is none if that cannot tell.
std::optional<double> predict_seconds(const Job& job, std::size_t workers);

}  // namespace psgd
