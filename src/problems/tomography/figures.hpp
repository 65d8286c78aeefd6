#pragma once

#include "problem/problem.hpp"
#include "projection/cone.hpp"
#include "report/kind_figures.hpp"
#include "sinograms/sinogram.hpp"

namespace psgd {

/// Stores, for the report, the middle slice's data, its residual, and what was `removed` from it.
std::shared_ptr<Presenter> scan_presenter(Sinogram shown, Geometry geometry,
                                          std::optional<Cone> cone,
                                          std::map<std::string, Array> removed);

KindFigures tomography_figures();

}  // namespace psgd
