#pragma once

#include "algorithm/method.hpp"

// Steps on one equation at a time, which workers take in batches and the server merges.
namespace psgd {

/// With fewer values than this, an equation's noise often exceeds its δ_i by a fifth or more.
constexpr double long_equation_values = 16;

/// The projective stochastic gradient method (Rabelo, Saporito and Leitão, 2023).
Method psgd_method();
/// The projective Landweber-Kaczmarz method.
Method plwk_method();
Method sgd_method();
Method landweber_kaczmarz_method();

}  // namespace psgd
