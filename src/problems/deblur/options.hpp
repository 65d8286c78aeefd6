#pragma once

#include "deblur/tiling.hpp"
#include "kind/kind.hpp"

namespace psgd {

struct DeblurOptions : KindOptions {
  explicit DeblurOptions(Choices& choices);

  std::optional<Source> image;     ///< none under `[simulate]`
  std::optional<double> gaussian;  ///< the kernel's width
  std::optional<Source> psf;       ///< or else its file
  Boundary boundary = Boundary::open;
  NoiseModel noise_model;
};

std::vector<Option> deblur_options();

}  // namespace psgd
