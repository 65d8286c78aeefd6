#pragma once

#include "tomography/draft.hpp"
#include "tomography/scan.hpp"

namespace psgd {

/// Where the object is, and the grid on which it is solved.
struct Site {
  Geometry geometry;
  std::optional<Cone> cone;
  AxisLine axis;
  // Of the result, which lies in the middle of the grid.
  std::size_t size = 0;
  std::size_t height = 0;  ///< in a cone
  bool is_stack = false;
};

/// With the axis in the middle, and the image that suits that.
Geometry read_geometry(const TomographyOptions& options, const Scan* scan, std::size_t width);

/// None if the beam is no cone, or has only the row of its fan.
std::optional<Cone> cone_of(const TomographyOptions& options, const Geometry& geometry,
                            std::size_t rows, double center_row);

/// The line through the job's centre, which is that of its middle slice.
inline AxisLine given_axis(double center, double tilt, std::size_t slices) {
  return {center - tilt * static_cast<double>(slices - 1) / 2, tilt};
}

void require_room(const TomographyOptions& options, const Site& site, std::size_t rows,
                  Share share);

/// Those of this share, still without their data.
Views views_of(const Scan& scan, const Site& site, const TomographyOptions& options, Share share);

std::unique_ptr<TomographyDraft> make_draft(const TomographyOptions& options, const Site& site,
                                            Views views, Share share);

/// For `[simulate]`, which fills in the data.
std::unique_ptr<Draft> load_simulated(const TomographyOptions& options, Share share);

}  // namespace psgd
