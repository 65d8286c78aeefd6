#pragma once

#include "numerics/payload.hpp"
#include "variation/parts.hpp"

namespace psgd {

/// All that the server does within a step: it adds up the gradients where the windows of a part's
/// workers overlap, and passes on their margins.
class Overlaps {
 public:
  Overlaps(const Grid& grid, const Part& part, Precision precision);

  /// For each member, from what each has sent.
  std::vector<Payload> answers(const std::vector<Payload>& sent);

 private:
  const Part& part_;
  Vector sum_;
  std::vector<Vector> iterates_;  ///< only the margins are ever written
};

}  // namespace psgd
