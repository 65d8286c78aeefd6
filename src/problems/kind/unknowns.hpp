#pragma once

#include "options/choices.hpp"
#include "problem/problem.hpp"

// The keys that may have a value for each unknown.
namespace psgd {

/// An array of finite values, shaped like the result or flat.
Vector read_unknowns(const Source& source, const Description& description);

/// Puts the job's bounds in place of the kind's.
void choose_bounds(Choices& choices, Description& description);

/// The same for the start, which it brings within the bounds.
void choose_start(const Job& job, Problem& problem);

}  // namespace psgd
