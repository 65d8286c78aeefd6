#include "prior/prior.hpp"
namespace psgd { std::unique_ptr<Problem> wrap_in_prior(Job&, std::unique_ptr<Problem> inner, Team&) { return inner; } }
