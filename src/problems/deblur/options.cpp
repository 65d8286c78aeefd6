#include "deblur/options.hpp"

namespace psgd {

std::vector<Option> deblur_options() {
  using namespace form;
  using namespace limits;
  // clang-format off
  return {
    {"problem.image", file, {}, any, "(required without `[simulate]`)", "The blurred image: rows × columns, rows × columns × channels, or planes × rows × columns."},
    {"problem.psf", file, {}, any, "(required)", "The kernel, centred at index size / 2 and scaled to sum 1; for a stack it may have planes too. Or a table with the key below."},
    {"problem.psf.gaussian", number, {}, positive, "", "The standard deviation of a Gaussian kernel, in pixels."},
    {"problem.boundary", 0, {"open", "reflect", "periodic", "zero"}, any, "\"open\"", "What lies beyond the image's edge; `open` is more of the scene, which is unknown."},
    noise_model_option("Under tv, whether the variance grows with the brightness. `auto` measures that."),
  };
  // clang-format on
}

DeblurOptions::DeblurOptions(Choices& choices)
    : KindOptions(choices, Precision::f32),
      image(data_source("problem.image", "the blurred image")),
      gaussian(choices.job.number("problem.psf.gaussian")),
      psf(choices.job.source("problem.psf")),
      noise_model(read_noise_model(choices.job)) {
  choices.job.require("problem.psf", "the file of the kernel, or to { gaussian = WIDTH }");
  for (std::optional<Source>* picture : {&image, &psf, &truth}) {
    if (*picture) (*picture)->reading.is_picture = true;
  }
  const std::string name = *choices.job.text("problem.boundary");
  boundary = name == "open"       ? Boundary::open
             : name == "reflect"  ? Boundary::reflect
             : name == "periodic" ? Boundary::periodic
                                  : Boundary::zero;
}

}  // namespace psgd
