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

/// With the names of files in place of their content: enough to compare the ranks' jobs.
Identity identify_without_files(const Job& job);

}  // namespace psgd
