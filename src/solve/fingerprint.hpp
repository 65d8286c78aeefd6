#pragma once

#include "options/identity.hpp"
#include "solve/catalog.hpp"

namespace psgd {

/// Reads, once, what the job will read of its inputs.
Identity identify(const Job& job, const Catalog& catalog);

/// The entry for `key` as release 0.1 made it, from the bytes of the files that the job names.
std::string identity_by_files(const Job& job, const std::string& key);

}  // namespace psgd
