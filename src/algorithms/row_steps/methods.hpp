#pragma once

#include "algorithm/method.hpp"

// Steps on one equation at a time, which workers take in batches and the server merges.
namespace psgd {

/// The projective stochastic gradient method (Rabelo, Saporito and Leitão, 2023).
Method psgd_method();
/// The projective Landweber-Kaczmarz method.
Method plwk_method();
Method sgd_method();
Method landweber_kaczmarz_method();

}  // namespace psgd
