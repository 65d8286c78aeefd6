#pragma once

#include "report/kind_figures.hpp"

namespace psgd {

KindFigures network_figures();

}  // namespace psgd
