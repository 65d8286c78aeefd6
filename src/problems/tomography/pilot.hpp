#pragma once

#include "sinograms/drift.hpp"
#include "tomography/site.hpp"

// A tall stack is solved on a few slices first, its pilot, and then in slabs.
namespace psgd {

/// At most, since workers that share a slice send all of it at each step.
constexpr std::size_t workers_a_pilot_slice = 2;

/// From each of some equal runs of the slices, the one that is likely to show most; and those whose
/// shadows are deepest at the detector's ends, since the grid must hold them.
std::vector<std::size_t> pilot_of(const Scan& scan, Collective& collective);

/// `scan` has only the pilot's slices. The others are loaded with what was found on those.
Stack stack_of(const Scan& scan, const Site& site, const std::optional<Drift>& usual_drift,
               std::shared_ptr<const Calibration> calibration, Precision precision);

}  // namespace psgd
