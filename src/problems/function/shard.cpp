#include "function/shard.hpp"

#include "problem/differences.hpp"

namespace psgd {
namespace {

/// Of the two, a factor of few unknowns needs the Jacobian, and many need the adjoint.
FunctionShard::Derivative best_derivative(const Functions& functions, std::size_t unknowns) {
  using enum FunctionShard::Derivative;
  if (functions.has_adjoint && (!functions.has_jacobian || unknowns > Differences::most_unknowns))
    return adjoint;
  return functions.has_jacobian ? jacobian : differences;
}

}  // namespace

FunctionShard::FunctionShard(Description own, Source own_source, Shape own_data_shape)
    : Shard(std::move(own)),
      source(std::move(own_source)),
      functions(*source.functions()),
      data_shape(std::move(own_data_shape)),
      width(element_count(data_shape) / description.equations),
      derivative(best_derivative(functions, description.unknowns)) {}

std::vector<std::size_t> FunctionShard::ids_of(Share share) const {
  std::vector<std::size_t> own(share.size(description.equations));
  for (std::size_t i = 0; i < own.size(); ++i) own[i] = share.item(i);
  return own;
}

void FunctionShard::take(Share share) {
  ids_ = ids_of(share);
  y.assign(ids_.size() * width, 0);
  all = ids_.empty() ? nullptr : bind(ids_);
}

std::unique_ptr<FunctionRows> FunctionShard::bind(std::span<const std::size_t> ids) const {
  return functions.bind(ids.size() == description.equations ? ids.first(0) : ids, data_shape,
                        description.shape);
}

}  // namespace psgd
