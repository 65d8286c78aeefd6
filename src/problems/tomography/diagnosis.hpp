#pragma once

#include "tomography/scan.hpp"

namespace psgd {

/// Tries the usual mistakes in a scan's description on one slice. If another reading explains the
/// data far better than the job's, it returns a clause that says which.
std::optional<std::string> diagnose(const Sinogram& whole, const Geometry& geometry, Scan& scan,
                                    const TomographyOptions& options);

}  // namespace psgd
