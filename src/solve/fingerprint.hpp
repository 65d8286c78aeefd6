#pragma once

#include "options/identity.hpp"
#include "run/checkpoint.hpp"
#include "solve/catalog.hpp"

namespace psgd {

/// Reads, once, what the job will read of its inputs.
Identity identify(const Job& job, const Catalog& catalog);

/// A phrase for each change since `stored` that forbids resuming.
std::vector<std::string> changes_since(const Checkpoint& stored, const Job& job, Identity identity,
                                       const Catalog& catalog);

}  // namespace psgd
