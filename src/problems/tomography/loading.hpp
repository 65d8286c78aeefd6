#pragma once

#include "problem/draft.hpp"

namespace psgd {

std::unique_ptr<Draft> load_scan(Choices& choices, Collective& collective);

/// That of the file, or else the middle one. It is neither diagnosed, nor given a wider grid.
std::unique_ptr<Draft> load_one_slice(Choices& choices, Collective& collective,
                                      std::optional<std::size_t> slice);

}  // namespace psgd
