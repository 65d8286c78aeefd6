#pragma once

#include "run/checkpoint.hpp"
#include "solve/setup.hpp"

namespace psgd {

/// Throws if the checkpoint is of another job. `place` says where it came from.
void require_same_job(const Checkpoint& stored, const Job& job, const Identity& identity,
                      const Catalog& catalog, const std::string& place);

/// What the stored run chose for itself and must keep, as TOML: a default that follows the worker
/// count, or that a later release changes, would otherwise change the problem in mid-run.
std::string kept_defaults(const Checkpoint& stored, std::size_t workers, const Catalog& catalog);

/// Fits the stored state to this launch, and returns a line for each thing that the user should
/// know. A run whose algorithm is gone keeps its iterate and its history.
std::vector<std::string> take_over(Checkpoint& stored, const Setup& setup,
                                   const std::string& place);

}  // namespace psgd
