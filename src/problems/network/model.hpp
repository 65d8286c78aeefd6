#pragma once

#include <functional>
#include <string>
#include <vector>

#include "network/fused.hpp"
#include "numerics/array.hpp"

namespace psgd {

inline std::string layer_name(std::size_t layer, std::string_view part) {
  return fmt::format("model/layer{}/{}", layer + 1, part);
}

/// The trained network with its scaling folded in, so that it takes rows as the user has them.
Attachments store_model(const NetworkData& data, View x);

/// Gives the names of the targets, and then the prediction for each row of the input. `job` is the
/// stored one.
std::vector<std::string> predict(const Job& job, const Attachments& model,
                                 const Prediction& wanted);

}  // namespace psgd
