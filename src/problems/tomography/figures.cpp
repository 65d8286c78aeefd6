#include "tomography/figures.hpp"

#include "numerics/gaps.hpp"
#include "numerics/kernels.hpp"
#include "projection/cone_projector.hpp"
#include "projection/projector.hpp"
#include "report/picture.hpp"
#include "report/plot.hpp"
#include "report/run_record.hpp"

namespace psgd {
namespace {

Array array_of(const Sinogram& sinogram) {
  return {{sinogram.views, sinogram.detectors},
          converted(view_of(sinogram.values), Precision::f32)};
}

class ScanPresenter final : public Presenter {
 public:
  ScanPresenter(Sinogram shown, Geometry geometry, std::optional<Cone> cone,
                std::map<std::string, Array> removed)
      : shown_(std::move(shown)),
        geometry_(std::move(geometry)),
        cone_(cone),
        removed_(std::move(removed)) {}

  [[nodiscard]] Attachments attachments(View image, const Measurement& /*total*/) const override {
    Sinogram residual = cone_ ? middle_row(image) : middle_slice(image);
    subtract(view_of(shown_.values), view_of(residual.values), view_of(residual.values));
    zero_at_gaps(view_of(shown_.values), view_of(residual.values));
    Attachments found{.arrays = removed_};
    found.arrays["preview/data"] = array_of(filled(shown_));
    found.arrays["preview/residual"] = array_of(residual);
    return found;
  }

 private:
  [[nodiscard]] Sinogram middle_slice(View stack) const {
    const std::size_t pixels = geometry_.size * geometry_.size;
    const std::size_t first = stack.size / pixels / 2 * pixels;
    Projector projector(geometry_, stack.precision);
    projector.load(stack[{first, first + pixels}]);
    Sinogram found(shown_.views, shown_.detectors);
    for (const bool by_columns : {false, true}) {
      for (std::size_t view = 0; view < shown_.views; ++view) {
        if (projector.uses_columns(view) == by_columns) projector.project(view, found.row(view));
      }
    }
    return found;
  }

  [[nodiscard]] Sinogram middle_row(View volume) const {
    ConeProjector projector(geometry_, *cone_, {cone_->rows / 2, cone_->rows / 2 + 1},
                            volume.precision);
    projector.load(volume);
    Sinogram found(shown_.views, shown_.detectors);
    for (std::size_t view = 0; view < shown_.views; ++view)
      projector.project({&view, 1}, found.row(view));
    return found;
  }

  Sinogram shown_;
  Geometry geometry_;
  std::optional<Cone> cone_;
  std::map<std::string, Array> removed_;
};

std::string scan_section(const RunRecord& run) {
  std::string html;
  if (const Array* residual = run.attached("preview/residual")) {
    const Picture picture(residual->shape, residual->values, false);
    const Bounds window = picture.window();
    const double reach = std::max(window.upper, -window.lower);
    html += picture.html("Residual sinogram: data less model", {-reach, reach});
  }
  for (const auto& [name, title, axis] :
       {std::tuple("rings", "Removed as rings", "detector"),
        std::tuple("drift", "Removed as drift of the beam", "view")}) {
    const Array* removed = run.attached(std::string("preview/") + name);
    if (removed == nullptr) continue;
    Series series{.x = std::vector<double>(removed->values.size()),
                  .y = to_doubles(removed->values)};
    std::iota(series.x.begin(), series.x.end(), 0);
    html += Plot{title, axis, false, {series}}.html();
  }
  if (const Array* zingers = run.attached("preview/zingers")) {
    const Series dots = Series::of_pairs(to_doubles(zingers->values));
    html += Plot{"Left out as zingers: their detectors", "view", false, {dots}}.html();
  }
  return html;
}

}  // namespace

std::shared_ptr<Presenter> scan_presenter(Sinogram shown, Geometry geometry,
                                          std::optional<Cone> cone,
                                          std::map<std::string, Array> removed) {
  return std::make_shared<ScanPresenter>(std::move(shown), std::move(geometry), cone,
                                         std::move(removed));
}

KindFigures tomography_figures() {
  return {.key_figures = {{"rotation centre", "center"},
                          {"tilt of the axis", "tilt"},
                          {"values left out", "skipped.values", KeyFigure::Style::count_if_any}},
          .heading = "Residual and corrections",
          .section = scan_section};
}

}  // namespace psgd
