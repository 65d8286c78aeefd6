#pragma once

#include "kind/kind.hpp"

namespace psgd {

/// Equations F(x) = y, where F is a function of the calling program.
Kind function_kind();

/// For another kind, whose matrix is such a function. `rhs` is none under `[simulate]`.
std::unique_ptr<Draft> load_operator(const Source& matrix, const std::optional<Source>& rhs,
                                     Description description, const Job& job,
                                     Collective& collective);
std::vector<InputPart> signature_of_operator(const Source& matrix);

}  // namespace psgd
