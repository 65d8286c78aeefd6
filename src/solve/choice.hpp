#pragma once

#include "solve/catalog.hpp"

// The prior and the method of a job that may name neither.
namespace psgd {

/// Null for none. It refuses keys and methods that do not go with it.
const Prior* choose_prior(Choices& choices, const Catalog& catalog);

/// The name of the method, with the reason for a choice in the problem's notes.
std::string choose_method(Choices& choices, Problem& problem);

}  // namespace psgd
