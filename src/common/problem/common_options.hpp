#pragma once

#include "numerics/vector.hpp"
#include "options/job.hpp"

// The options outside `[problem]` that a kind needs while it loads.
namespace psgd {

inline Precision chosen_precision(Job& job, Precision automatic) {
  const bool single = job.text_or("method.precision",
                                  automatic == Precision::f32 ? "single" : "double") == "single";
  return single ? Precision::f32 : Precision::f64;
}

inline std::uint64_t chosen_seed(const Job& job) { return job.count("method.seed").value_or(0); }

/// Whether the data is to be made from the truth. If so, `data_key` must not name any.
inline bool simulates(const Job& job, std::string_view data_key) {
  if (!job.given("simulate")) return false;
  if (job.given(data_key))
    throw job.error_at(data_key,
                       "[simulate] makes the data from problem.truth; remove one of the two");
  job.require("problem.truth", "the solution from which [simulate] makes the data");
  return true;
}

}  // namespace psgd
