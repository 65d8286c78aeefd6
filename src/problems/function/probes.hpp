#pragma once

#include "function/shard.hpp"
#include "kind/kind.hpp"

// What a few more calls tell of a model whose code cannot be seen.
namespace psgd {

/// Whether the value of one of the equations `ids` stays when the model is given only that and a
/// stranger. It does not if the model integrates over its points, or scales by their range.
/// `values` are those of all `ids` at x, and each `draw` gives another pair. None if the model
/// fails.
std::optional<bool> keeps_value_apart(const FunctionShard& shard, std::span<const std::size_t> ids,
                                      std::span<const double> x, std::span<const double> values,
                                      std::uint64_t draw);

/// Whether a few such trials succeed on a share.
bool is_separable_at(const FunctionShard& shard, Share share, std::span<const double> x);

/// Numbers that change when the model or its derivative does, and not with the machine's rounding.
std::vector<InputPart> signature_at(const FunctionShard& shard, std::span<const double> x);
/// The same of a few values only.
std::vector<InputPart> short_signature_at(const FunctionShard& shard, std::span<const double> x);

/// Words the fault, if the model's own derivative is far from its differences.
std::optional<std::string> derivative_fault(const Problem& problem, Collective& collective);

}  // namespace psgd
