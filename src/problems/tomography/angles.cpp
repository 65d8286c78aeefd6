#include <algorithm>
#include <numbers>

#include "arrays/rearranged.hpp"
#include "base/text.hpp"
#include "tomography/scan.hpp"

namespace psgd {
namespace {

/// Darks and flats may have angles too.
std::shared_ptr<ArraySource> of_views(const std::shared_ptr<ArraySource>& angles,
                                      const Scan* scan) {
  if (scan == nullptr || !scan->keys || angles->shape.empty() ||
      angles->shape[0] != scan->keys->keys.size())
    return angles;
  return picked(angles, scan->keys->frames_with(ImageKeys::view));
}

void require_one_for_each_view(const TomographyOptions& options, std::size_t count,
                               const Scan& scan) {
  if (count == scan.views) return;
  const Shape& shape = scan.data().shape;
  const auto fitting = std::ranges::find(shape, count);
  const std::string hint =
      fitting == shape.end()
          ? "no other axis has that length, so the axes do not look swapped: check the angles"
          : fmt::format(
                "axis {} has that length, so the axes look swapped: name them with problem.axes",
                fitting - shape.begin() + 1);
  throw options.error_at(
      "problem.angles",
      fmt::format("there are {} angles, but {} has {} views (its shape is {}); {}", count,
                  scan.data().label, scan.views, format_shape(shape), hint));
}

}  // namespace

std::vector<double> evenly_spaced(AngleOptions::Span given, std::size_t count) {
  const double from = given.from;
  const double span = given.to - from;
  const std::size_t gaps = given.has_endpoint ? std::max<std::size_t>(1, count - 1) : count;
  require_memory(64 * static_cast<double>(count), "the list of angles");
  std::vector<double> angles(count);
  for (std::size_t k = 0; k < count; ++k)
    angles[k] = from + span * static_cast<double>(k) / static_cast<double>(gaps);
  return angles;
}

std::vector<double> read_angles(const TomographyOptions& options, const Scan* scan) {
  const AngleOptions& given = options.angles;
  const auto source = given.is_given || scan == nullptr ? given.file : scan->layout.angles;
  std::vector<double> angles = given.list;
  std::string stated;
  if (source) {
    const std::shared_ptr<ArraySource> array = open_array(*source);
    if (!array->is_vector())
      throw input_error("{}: has the shape {}, but angles are a row or a column", array->label,
                        format_shape(array->shape));
    angles = to_doubles(of_views(array, scan)->read_finite(Precision::f64));
    stated =
        lower_case(trim(array->attribute("units").value_or(array->attribute("unit").value_or(""))));
  } else if (given.span) {
    angles = evenly_spaced(*given.span, options.angle_count_or(scan != nullptr ? scan->views : 0));
  } else if (!given.is_given && scan != nullptr && scan->layout.is_exchange) {
    if (given.is_unit_given)
      throw options.error_at("problem.angle_unit",
                             "neither the job nor the file has angles; give problem.angles");
    angles = evenly_spaced(half_turn(scan->views), scan->views);
  } else if (!given.is_given) {
    throw options.missing("problem.angles", "a file of angles, or to { from = 0, to = 180 }");
  }
  if (scan != nullptr) require_one_for_each_view(options, angles.size(), *scan);
  if (angles.empty()) throw options.error_at("problem.angles", "there are none");

  const double span = std::ranges::max(angles) - std::ranges::min(angles);
  if (stated.find("rad") != std::string::npos && !stated.starts_with("rad") && !given.is_unit_given)
    throw input_error(R"({}: its unit is "{}"; save the angles in degrees or in radians)",
                      source->label(), excerpt(stated));
  if (scan != nullptr && span == 0 && angles.size() > 1)
    throw options.error_at(
        "problem.angles",
        fmt::format("all {} are the same; give those of the views", angles.size()));
  const bool is_stated =
      stated.starts_with("deg") || stated.starts_with("rad") || given.is_unit_given;
  if (!is_stated && span < 6.3 &&
      std::ranges::any_of(angles, [](double angle) { return angle != 0; })) {
    throw options.error_at(
        "problem.angles",
        fmt::format(
            R"(they span only {:.3g}, so their unit is ambiguous; set problem.angle_unit to "radians" or "degrees")",
            span));
  }
  if (!options.are_radians_or(stated.starts_with("rad"))) {
    for (double& angle : angles) angle *= std::numbers::pi / 180;
  }
  return angles;
}

}  // namespace psgd
