#pragma once

#include "function/shard.hpp"
#include "kind/kind.hpp"

// What a few calls near the start tell of a model whose code cannot be seen.
namespace psgd {

/// Whether its equations, if it has them, keep their values when it is given only some of them. A
/// model that integrates over its points, or scales by their range, does not.
bool is_separable_at(const FunctionShard& shard, Share share, std::span<const double> x);

/// Numbers that change when the model does, and not with the machine's rounding.
std::vector<InputPart> signature_at(const FunctionShard& shard, std::span<const double> x);

/// Words the fault, if the model's own derivative is far from its differences.
std::optional<std::string> derivative_fault(const Problem& problem, Collective& collective);

}  // namespace psgd
