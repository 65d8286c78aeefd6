#include "tomography/options.hpp"

#include <array>

#include "projection/stack_projector.hpp"

namespace psgd {

std::vector<Option> tomography_options() {
  using namespace form;
  using namespace limits;
  // clang-format off
  return {
    {"problem.data", file, {}, any, "(required without `[simulate]`)", "A Data Exchange or NeXus file, or an array: view × detector, or view × slice × detector."},
    {"problem.axes", list, {"view", "slice", "detector"}, any, "(the file's own, else in this order)", "What each axis of the data is, as in `[\"detector\", \"view\"]`."},
    {"problem.image_key", file | off, {}, any, "(the file's own)", "For each frame: 0 for a view, 1 for a flat, 2 for a dark, 3 to leave it out.", "false"},
    {"problem.values", 0, {"counts", "transmission", "attenuation"}, any, "(counts if there is a flat or a dark, else attenuation)", "What the data holds."},
    {"problem.dark", number | file, {}, any, "(the file's own, else 0)", "Frames without beam; they are averaged."},
    {"problem.flat", number | file, {}, positive, "(the file's own, else the open margins)", "Frames without object; they are averaged."},
    {"problem.angles", number | file | list, {}, any, "(the file's own)", "One for each view; an array, a list, or a table with the keys below."},
    {"problem.angles.from", number, {}, any, "(0)", "The first of evenly spaced angles."},
    {"problem.angles.to", number, {}, any, "", "Their end."},
    {"problem.angles.count", integer, {}, dimension, "(the number of views)", "Their number."},
    {"problem.angles.endpoint", flag, {}, any, "(false)", "Whether `to` is itself an angle."},
    {"problem.angle_unit", 0, {"degrees", "radians"}, any, "(the file's own, else degrees)", "Needed when an array's angles span less than 6.3."},
    {"problem.center", number, {"auto"}, any, "\"auto\"", "The rotation axis in the middle slice, in the file's detector pixels from 0."},
    {"problem.tilt", number, {}, {.low = -1, .high = 1}, "(found with the centre; 0 if that is given)", "How far the centre moves from each of the file's slices to the next.", "0"},
    {"problem.geometry", 0, {"parallel", "fan", "cone"}, any, "\"parallel\"", "The beam; a fan and a cone have a flat detector."},
    {"problem.center_row", number, {}, any, "(the middle of the file's rows)", "For a cone: the detector's row, from 0, that lies in the plane of the source's orbit."},
    {"problem.height", integer, {}, {.low = 1, .high = 32768}, "(the detector's rows; with a `size`, as many as face them)", "For a cone: the number of slices."},
    {"problem.source_to_origin", number, {}, positive, "(required for a fan or a cone)", "From the source to the rotation axis."},
    {"problem.source_to_detector", number, {}, positive, "(required for a fan or a cone)", "From the source to the detector."},
    {"problem.detector_pixel", number, {}, positive, "1", "The width of a detector pixel; it sets the unit of length."},
    {"problem.detectors", integer, {}, dimension, "(the image's width)", "The number of detector pixels, for `[simulate]`."},
    {"problem.size", integer, {}, {.low = 1, .high = 32768}, "(the detector's width, or the field of a full turn with the axis near its edge; under `[simulate]` the truth's, or 128)", "The image's width and height in pixels."},
    {"problem.grid", integer | off, {}, {.low = 1, .high = 1e5}, "(as wide as the object needs)", "The width in pixels on which it is solved; the image is the middle of that.", "false"},
    {"problem.pixel", number, {}, positive, "(a detector pixel at the axis)", "The width of an image pixel."},
    {"problem.slices.from", integer, {}, from_zero, "(0)", "The first slice to reconstruct."},
    {"problem.slices.to", integer, {}, from_one, "(all)", "The end of the slices, left out."},
    {"problem.detector.from", integer, {}, from_zero, "(0)", "The first of the detector's columns to use."},
    {"problem.detector.to", integer, {}, from_one, "(all)", "The end of those, left out."},
    {"problem.bin", integer, {}, dimension, "1", "So many of the detector's columns, and as many of its rows, become one."},
    {"problem.zingers", flag, {}, any, "true", "Leave out spots that are too bright in a single view.", "false"},
    {"problem.drift", flag, {}, any, "true", "Correct the beam of each view from the open margins.", "false"},
    {"problem.rings", flag, {}, any, "true", "Remove each detector pixel's offset, and leave out erratic pixels.", "false"},
    {"problem.slabs", flag, {}, any, "(true for over 32 slices, unless the job needs them all at once)", "Solve a parallel or fan stack in slabs, so that memory does not grow with its height.", "false"},
    {"problem.ramp", number | off, {}, positive, "(set by the noise, the workers on a slice and the prior)", "The frequency, in cycles across the detector, below which the data norm is ramp-weighted. It has no effect under tv."},
    noise_model_option("Under tv, whether a ray counts by the photons that got through. `auto` says so for counts and transmissions."),
  };
  // clang-format on
}

TomographyOptions::TomographyOptions(Choices& choices)
    : KindOptions(choices, Precision::f32),
      data(data_source("problem.data",
                       "a Data Exchange or NeXus file, or an array of projections")) {
  const Job& job = choices.job;
  are_values_named = job.given("problem.values");
  dark = {job.source("problem.dark"), job.number("problem.dark")};
  flat = {job.source("problem.flat"), job.number("problem.flat")};
  center = job.number("problem.center");
  noise_model = read_noise_model(job);
  image_key = job.source("problem.image_key");
  uses_image_key = job.flag("problem.image_key") != false;
  slices = {job.count("problem.slices.from").value_or(0), job.count("problem.slices.to")};
  detector = {job.count("problem.detector.from").value_or(0), job.count("problem.detector.to")};
  bin = *job.count("problem.bin");
  removes_zingers = *job.flag("problem.zingers");
  removes_drift = *job.flag("problem.drift");
  removes_rings = *job.flag("problem.rings");
  tilt = job.number("problem.tilt");
  size = job.count("problem.size");
  has_start = job.given("problem.start");
  has_budget = job.given("stop.epochs");
  has_grid = job.values().contains("problem.grid");
  if (!job.given("problem.lower") || job.number("problem.lower") >= 0) sign.lower = 0;
  for (const char* key :
       {"problem.axes", "problem.image_key", "problem.detector", "problem.bin", "problem.grid"}) {
    if (simulates && job.given(key))
      throw error_at(key, "this key is for data from a file; remove it, or [simulate]");
  }
  phantom_size = job.count("problem.size").value_or(job.count("problem.detectors").value_or(128));
  read_axes();
  read_angles();
  read_beam();
}

std::string name_of(Axis axis) {
  return axis == Axis::view ? "view" : axis == Axis::slice ? "slice" : "detector";
}

void TomographyOptions::read_axes() {
  for (const Scalar& name : choices_.job.list("problem.axes")) {
    for (const Axis axis : {Axis::view, Axis::slice, Axis::detector}) {
      if (name == Scalar(name_of(axis))) axes.push_back(axis);
    }
  }
  if (choices_.job.given("problem.axes") &&
      (std::ranges::count(axes, Axis::view) != 1 || std::ranges::count(axes, Axis::detector) != 1 ||
       axes.size() > 3))
    throw error_at("problem.axes",
                   R"(name "view", "detector" and, for a stack, "slice", each once)");
}

void TomographyOptions::read_angles() {
  const Job& job = choices_.job;
  angles = {.is_given = job.given("problem.angles"),
            .file = job.source("problem.angles"),
            .list = job.numbers("problem.angles"),
            .is_unit_given = job.given("problem.angle_unit"),
            .has_count = job.given("problem.angles.count")};
  if (!angles.is_given || angles.file || !angles.list.empty()) return;
  job.require("problem.angles.to", "the end of the angles");
  if (simulates) job.require("problem.angles.count", "the number of views");
  angles.span = {choices_.number("problem.angles.from", 0), *job.number("problem.angles.to"),
                 choices_.flag("problem.angles.endpoint", false)};
}

void TomographyOptions::read_beam() {
  const Job& job = choices_.job;
  const bool is_fan = job.text("problem.geometry") != "parallel";
  is_cone = job.text("problem.geometry") == "cone";
  for (const char* key : {"problem.center_row", "problem.height"}) {
    if (!is_cone && job.given(key))
      throw error_at(key,
                     R"(only a cone has this; set problem.geometry = "cone", or remove this key)");
  }
  if (is_cone && tilt.value_or(0) != 0)
    throw error_at(
        "problem.tilt",
        "a cone has one centre for all rows; turn the views upright, and remove this key");
  if (is_cone) tilt = 0;
  center_row = job.number("problem.center_row");
  height = job.count("problem.height");
  for (const char* key : {"problem.source_to_origin", "problem.source_to_detector"}) {
    if (is_fan) job.require(key, "that distance, in the unit of problem.detector_pixel");
    if (!is_fan && job.given(key))
      throw error_at(
          key,
          R"(parallel beams have no source; set problem.geometry to "fan" or "cone", or remove this key)");
  }
  source_to_origin = job.number("problem.source_to_origin").value_or(0);
  source_to_detector = job.number("problem.source_to_detector").value_or(0);
  if (source_to_detector < source_to_origin) {
    throw error_at(
        "problem.source_to_detector",
        "it is less than source_to_origin; measure it from the source, not from the axis");
  }
  detector_pixel = *job.number("problem.detector_pixel") * static_cast<double>(bin);
  pixel = choices_.number("problem.pixel",
                          detector_pixel * (is_fan ? source_to_origin / source_to_detector : 1));
}

ScanValues TomographyOptions::values_or(ScanValues automatic) const {
  const std::array<std::string, 3> names{"counts", "transmission", "attenuation"};
  const std::string name =
      choices_.text("problem.values", names.at(static_cast<std::size_t>(automatic)));
  return static_cast<ScanValues>(std::ranges::find(names, name) - names.begin());
}

std::size_t TomographyOptions::angle_count_or(std::size_t automatic) const {
  return choices_.count("problem.angles.count", automatic);
}

bool TomographyOptions::are_radians_or(bool automatic) const {
  return choices_.text("problem.angle_unit", automatic ? "radians" : "degrees") == "radians";
}

std::size_t TomographyOptions::detectors_or(std::size_t automatic) const {
  return choices_.count("problem.detectors", automatic);
}

std::size_t TomographyOptions::size_or(std::size_t automatic) const {
  return choices_.count("problem.size", automatic);
}

std::optional<std::size_t> TomographyOptions::grid_or(std::size_t automatic) const {
  return has_grid ? choices_.job.count("problem.grid") : choices_.count("problem.grid", automatic);
}

bool TomographyOptions::uses_slabs(std::size_t all_slices) const {
  const Job& job = choices_.job;
  std::string obstacle = is_cone ? "a cone" : "";
  for (const char* key : {"simulate", "problem.truth", "stop.steps", "stop.a_priori"}) {
    if (job.given(key)) obstacle = key;
  }
  for (const char* key : {"problem.start", "problem.lower", "problem.upper", "noise.delta"}) {
    if (job.given(key) && !job.number(key) && !job.is_off(key))
      obstacle = fmt::format("an array in {}", key);
  }
  if (const auto prior = job.text("prior.kind").value_or("none"); prior != "none" && prior != "tv")
    obstacle = "the prior " + prior;
  if (!obstacle.empty() && job.flag("problem.slabs") == true)
    throw error_at(
        "problem.slabs",
        obstacle +
            " needs all slices at once; remove one of the two, with --fresh if the run has begun");
  return all_slices > 1 &&
         choices_.flag("problem.slabs",
                       obstacle.empty() && all_slices > 2 * StackProjector::most_slices);
}

std::optional<double> TomographyOptions::ramp_or(std::optional<double> automatic) const {
  return choices_.switchable("problem.ramp", automatic);
}

}  // namespace psgd
