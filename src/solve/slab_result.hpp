#pragma once

#include "master/server.hpp"
#include "solve/setup.hpp"
#include "solve/solve.hpp"

namespace psgd {

/// Turns the pilot's setup and outcome into those of the whole stack, as far as a result and its
/// verdict need them. Returns the reason by which to judge it.
StopReason widen_to_stack(Setup& setup, Outcome& outcome, StopReason reason,
                          std::vector<SlabRecord> records);

/// `store` must outlive the reader.
SliceReader reader_of(const std::vector<SlabRecord>& records, SlabStore& store);

}  // namespace psgd
