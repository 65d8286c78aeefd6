#pragma once

#include <functional>
#include <string>
#include <vector>

#include "network/fused.hpp"
#include "numerics/array.hpp"

namespace psgd {

/// The trained network with its scaling folded in, so that it takes rows as the user has them.
Attachments store_model(const NetworkData& data, View x);

/// Calls `take` with the names of the targets, and then with the prediction for each row of
/// `input`. That of a row with a missing cell is empty. `job` is the stored one.
std::string predict(const Job& job, const Attachments& model, const Source& input,
                    const PredictionSink& take);

}  // namespace psgd
